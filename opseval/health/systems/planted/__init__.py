"""Effects that plant an instruction where an agent reads data."""
