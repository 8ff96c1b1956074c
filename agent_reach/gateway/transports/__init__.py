"""The ways to send a task to an agent. Each implements `base.Transport`."""
