"""Keeps runs and their trials, in SQLite or PostgreSQL."""
