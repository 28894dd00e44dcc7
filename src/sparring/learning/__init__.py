"""Learning rules as pure functions, and the experience that they learn from."""
