"""What happened in a trial, as ordered events."""
