"""The simulated systems. Each speaks a real protocol, and holds no business rules."""
