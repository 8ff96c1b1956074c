"""The dispatcher routes a task, delivers it through a transport and retries it."""
