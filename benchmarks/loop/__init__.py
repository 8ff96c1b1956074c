"""The retraining loop: the store, reloading, the audit, the queue and the gate."""
