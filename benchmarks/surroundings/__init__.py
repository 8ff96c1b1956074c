"""Accuracy when a request stands inside real traffic: `python -m benchmarks.surroundings`."""
