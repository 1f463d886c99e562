"""Prior authorization for a new start of infliximab."""
