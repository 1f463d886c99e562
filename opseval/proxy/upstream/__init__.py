"""Reaches a user's own server."""
