"""The provider of the agent's model, as a system behind the proxy."""
