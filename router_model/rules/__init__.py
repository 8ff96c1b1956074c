"""Rules: their conditions, their file, and the policy that holds them."""
