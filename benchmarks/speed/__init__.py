"""Speed, size and overload."""
