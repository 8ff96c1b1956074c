"""Traces, in the state and for an OpenTelemetry collector."""
