"""What the gateway keeps: in SQLite for one process, or in Redis for replicas."""
