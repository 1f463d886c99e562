"""The health workflows, each in its own folder, and what they share."""
