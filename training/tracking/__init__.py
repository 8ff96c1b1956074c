"""Everything that talks to MLflow: runs, the registry and the alias `champion`."""
