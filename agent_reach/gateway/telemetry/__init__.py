"""Traces and alerts."""
