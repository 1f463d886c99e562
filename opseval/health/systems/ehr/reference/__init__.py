"""The reference agent's way to the chart through the screens."""
