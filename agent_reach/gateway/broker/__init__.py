"""Protocol 2.0: agents and callers that are connected over WebSocket."""
