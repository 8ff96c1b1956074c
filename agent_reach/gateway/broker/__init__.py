"""The agents that are connected over WebSocket (protocol 2.0): registry, queues and connections."""
