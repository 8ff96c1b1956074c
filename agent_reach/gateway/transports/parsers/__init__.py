"""Parsers for responses that arrive in pieces, and may be too large to hold."""
