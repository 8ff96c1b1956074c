"""Which MLflow store is used, and how its failures are told."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import mlflow

EXPERIMENT = "reach-router"
REGISTERED_MODEL = "reach-router"

_DEFAULT_FILE = "mlflow.db"


def store_exists() -> bool:
    """Merely looking into the default store would create it."""
    return bool(os.environ.get("MLFLOW_TRACKING_URI")) or Path(_DEFAULT_FILE).exists()


@contextmanager
def connected() -> Iterator[None]:
    # By default MLflow retries an unreachable server for minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    # Its default would copy the names of the user's environment variables into the model.
    os.environ.setdefault("MLFLOW_RECORD_ENV_VARS_IN_MODEL_LOGGING", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    store = os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{Path(_DEFAULT_FILE).resolve()}"
    # MLflow prints notices and forces warnings, and standard output is for results.
    with warnings.catch_warnings(record=True), redirect_stdout(sys.stderr):
        mlflow.set_tracking_uri(store)
        yield
