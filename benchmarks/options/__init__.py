"""Replies to an assistant that has offered a choice of agents."""
