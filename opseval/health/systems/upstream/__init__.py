"""A user's own server as a system, so that the proxy can stand in front of it."""
