"""Capability files, in this project's format and in other tools'."""
