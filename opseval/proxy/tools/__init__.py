"""A trial's systems as tools, for an MCP client or for opseval's own model loop."""
