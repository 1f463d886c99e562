"""Carries a call's sound. These modules need the extra `voice`, so only a trial imports them."""
