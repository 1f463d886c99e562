"""What a workflow is, and the scenarios that are built on one."""
