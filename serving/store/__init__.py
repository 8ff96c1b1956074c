"""The decision store: requests, decisions and the labels that people give them."""
