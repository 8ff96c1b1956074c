"""The admin routes, which the console uses too."""
