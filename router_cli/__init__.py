"""The `reach-router` command: options and printing. Internal."""
