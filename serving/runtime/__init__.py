"""What a worker holds while it runs: its settings, the live model, queues and background jobs."""
