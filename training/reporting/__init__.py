"""An evaluation as a page, and as an MLflow run."""
