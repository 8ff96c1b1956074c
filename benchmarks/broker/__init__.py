"""The broker, alone and as replicas."""
