"""The admin console, which shares its frame with the router's console."""
