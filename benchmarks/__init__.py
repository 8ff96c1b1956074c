"""Accuracy and speed on public data sets. Run with `python -m benchmarks --data FOLDER`."""
