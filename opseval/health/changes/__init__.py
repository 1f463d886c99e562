"""Changes the reference's passing trials by rote, so that the self-test can find harm that nobody listed."""
