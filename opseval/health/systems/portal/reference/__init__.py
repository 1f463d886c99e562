"""The reference agent's clients of the portal: its JSON API, and its pages."""
