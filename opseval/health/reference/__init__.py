"""The built-in agents. They know only the task, as any other agent does."""
