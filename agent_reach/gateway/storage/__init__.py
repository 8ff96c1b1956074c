"""The state store (SQLite for one process, Redis for replicas) and the object store."""
