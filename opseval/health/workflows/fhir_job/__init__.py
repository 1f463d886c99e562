"""A job that a scenario file defines whole."""
