"""The Python SDK for agents and callers. It imports nothing of the gateway or the router."""
