"""The gateway's configuration: its schema, its loader and its reloading."""
