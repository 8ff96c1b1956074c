"""Texts that logs lack: off-topic requests, slips, and the surroundings that real traffic has."""
