"""Reading request logs, and saying what is wrong with them."""
