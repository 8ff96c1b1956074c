"""Which MLflow store, experiment and registered model are meant, and a quiet way to reach them."""

import logging
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import mlflow

from router_model.errors import InputError

DEFAULT_FILE = "mlflow.db"

_DEFAULT_NAME = "reach-router"


def registered_model() -> str:
    name = os.environ.get("REACH_REGISTERED_MODEL") or _DEFAULT_NAME
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(
            f'REACH_REGISTERED_MODEL is "{name}". Use letters, digits, "_", "." and "-", as in '
            "support-router."
        )
    return name


def experiment() -> str:
    """Return the experiment's id, and create it if need be."""
    found = mlflow.set_experiment(os.environ.get("MLFLOW_EXPERIMENT_NAME") or _DEFAULT_NAME)
    return str(found.experiment_id)


def default_uri() -> str:
    return f"sqlite:///{Path(DEFAULT_FILE).resolve()}"


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or default_uri()


def store_exists() -> bool:
    """Merely looking into the default store would create it."""
    elsewhere = tracking_uri() != default_uri() or "MLFLOW_REGISTRY_URI" in os.environ
    return elsewhere or Path(DEFAULT_FILE).exists()


@contextmanager
def connected() -> Iterator[None]:
    # By default MLflow retries an unreachable server for minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    # Its default would copy the names of the user's environment variables into the model.
    os.environ.setdefault("MLFLOW_RECORD_ENV_VARS_IN_MODEL_LOGGING", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    # MLflow prints notices and forces warnings, and standard output is for results.
    with warnings.catch_warnings(record=True), redirect_stdout(sys.stderr):
        mlflow.set_tracking_uri(tracking_uri())
        yield
