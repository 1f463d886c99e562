"""Faults: named lists of injections, each an effect and a trigger."""
