"""What every other part shares: events, the task, results, files, and the registry of plug-ins."""
