"""Taking over from a routing prompt, which is simulated."""
