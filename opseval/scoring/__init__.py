"""From an answer key and a history to findings and five axes. Everything here is a pure function."""
