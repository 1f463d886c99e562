"""The only way from an agent to the systems. It applies faults and writes the history."""
