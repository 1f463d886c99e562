"""Examples of messages, with names where the values go. Each reads values, and is filled from them."""
