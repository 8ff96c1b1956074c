"""The gateway: one dispatcher, and HTTP as its transport. Internal."""
