"""Logs and capability files as checked rows and splits. It works in a plain install."""
