"""The running gateway: the life cycle of tasks, tool calls, and the wiring of all parts."""
