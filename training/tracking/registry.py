"""The connection to MLflow, and the registered model: its versions and its champions."""

import json
import logging
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import asdict
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any

import mlflow
from mlflow.exceptions import MlflowException

from router_model.bundle.contents import Goal, Manifest
from router_model.bundle.layout import MANIFEST, SETTINGS
from router_model.errors import InputError, RouterError, cause_of
from router_model.text.normalisation import digest

CHAMPION = "champion"

_DEFAULT_FILE, _DEFAULT_NAME = "mlflow.db", "reach-router"
_URI = re.compile(r"models:/+(?P<name>[^/@]+)(?:@(?P<alias>[\w-]+)|/(?P<version>\d+|latest))")
_EARLIER = "earlier_champions"  # a tag of the registered model
_GOAL = "goal"  # a tag of a version that was promoted
_REMEMBERED = 100
_PYFUNC = Path(__file__).with_name("pyfunc_model.py")


def default_uri() -> str:
    return f"sqlite:///{Path(_DEFAULT_FILE).resolve()}"


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or default_uri()


def experiment() -> str:
    """Return the experiment's id, and create it if need be."""
    found = mlflow.set_experiment(os.environ.get("MLFLOW_EXPERIMENT_NAME") or _DEFAULT_NAME)
    return str(found.experiment_id)


@contextmanager
def registry() -> Iterator["Registry"]:
    """Connect to MLflow. Whatever it raises inside becomes one message."""
    # By default MLflow retries an unreachable server for minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    # Its default would copy the names of the user's environment variables into the model.
    os.environ.setdefault("MLFLOW_RECORD_ENV_VARS_IN_MODEL_LOGGING", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    try:
        # MLflow prints notices and forces warnings, and standard output is for results.
        with warnings.catch_warnings(record=True), redirect_stdout(sys.stderr):
            mlflow.set_tracking_uri(tracking_uri())
            yield Registry()
    except RouterError:
        raise
    except Exception as error:  # each kind of store fails in its own way
        raise InputError(f"MLflow failed: {cause_of(error)} Check MLFLOW_TRACKING_URI.") from error


def register(folder: Path, manifest: Manifest, description: str) -> None:
    """Register the bundle as a new version, within the active run."""
    logged = mlflow.pyfunc.log_model(
        name="router",
        python_model=str(_PYFUNC),
        artifacts={"bundle": str(folder)},
        pip_requirements=[f"reach-router>={installed_version('reach-router')}", "pandas"],
    )
    # A calibrated copy differs from its source only in its settings.
    weights = digest(json.dumps(manifest.checksums | {SETTINGS: ""}, sort_keys=True))
    models, tags = Registry(), {"model_version": manifest.model_version, "weights": weights}
    if sources := models.versions(weights=weights):
        tags["weights_from"] = f"models:/{models.name}/{sources[0]}"
        link = f"[version {sources[0]}](#/models/{models.name}/versions/{sources[0]})"
        description += f" It has the weights of {link}."
    version = mlflow.register_model(logged.model_uri, models.name, tags=tags).version
    mlflow.MlflowClient().update_model_version(models.name, version, description)


class Registry:
    def __init__(self) -> None:
        self.name = os.environ.get("REACH_REGISTERED_MODEL") or _DEFAULT_NAME
        if not re.fullmatch(r"\w[\w.-]*", self.name):
            raise InputError(
                f'REACH_REGISTERED_MODEL "{self.name}": use letters, digits and "_.-".'
            )

    def resolve(self, uri: str) -> str:
        """Turn an alias or `latest` into the URI of the version that it means now."""
        if not (parts := _URI.fullmatch(uri)):
            raise InputError(f"{uri}: expected models:/NAME@ALIAS or models:/NAME/VERSION.")
        name, model = parts["name"], self._model(parts["name"])
        if model is None:
            raise InputError(
                f'MLflow has no registered model "{name}". Run this in the folder where you '
                "trained, or set MLFLOW_TRACKING_URI."
            )
        if parts["alias"] and parts["alias"] not in model.aliases:
            raise InputError(f"{uri}: no version has this alias. Run `reach-router promote` first.")
        version = model.aliases[parts["alias"]] if parts["alias"] else parts["version"]
        if version == "latest":
            version = max(int(entry.version) for entry in model.latest_versions)
        return f"models:/{name}/{version}"

    def download(self, uri: str, into: Path) -> Path:
        """Return the bundle's folder, somewhere below `into`. `uri` is one that `resolve` gave."""
        mlflow.artifacts.download_artifacts(uri, dst_path=str(into))
        if (manifest := next(into.glob(f"artifacts/*/{MANIFEST}"), None)) is None:
            raise InputError(f"{uri}: holds no bundle of reach-router.")
        return manifest.parent

    def champion(self) -> str | None:
        model = self._model(self.name)
        return str(model.aliases[CHAMPION]) if model and CHAMPION in model.aliases else None

    def versions(self, **tags: str) -> list[str]:
        """Return those that have these tags, the oldest first."""
        tests = [f"name = '{self.name}'", *(f"tags.{key} = '{tag}'" for key, tag in tags.items())]
        found = mlflow.MlflowClient().search_model_versions(" AND ".join(tests))
        return sorted((str(entry.version) for entry in found), key=int)

    def goal_of(self, uri: str) -> Goal | None:
        """Return what the gate held this version to, or else what its training was asked for.

        Bundles before format 4 hold no goal, so only their run knows it.
        """
        client = mlflow.MlflowClient()
        entry = client.get_model_version(*uri.split("/")[1:])
        if _GOAL in entry.tags:
            return Goal(**json.loads(entry.tags[_GOAL]))
        with suppress(MlflowException):  # a version outlives its run
            asked = client.get_run(entry.run_id).data.params if entry.run_id else {}
            parts = [asked.get(name) for name in ("target_precision", "misroute_cost")]
            if any(parts):
                return Goal(*(float(part) if part else None for part in parts))
        return None

    def set_champion(self, version: str, goal: Goal, *, replacing: str | None) -> None:
        if self.champion() != replacing:
            raise InputError("Another model became champion meanwhile. Run the command again.")
        client = mlflow.MlflowClient()
        client.set_model_version_tag(self.name, version, _GOAL, json.dumps(asdict(goal)))
        if version != replacing:
            self._move(version, [*self._earlier(), *filter(None, [replacing])])

    def roll_back(self) -> str:
        """Return the version that is now the champion."""
        champion, earlier = self.champion(), self._earlier()
        others = set(self.versions()) - {champion} if earlier else set()
        while earlier and earlier[-1] not in others:  # deleted, or the alias was moved by hand
            earlier.pop()
        if not earlier:
            raise InputError("There is no earlier champion to go back to.")
        self._move(earlier[-1], earlier[:-1])
        return earlier[-1]

    def _move(self, version: str, earlier: list[str]) -> None:
        client = mlflow.MlflowClient()
        client.set_registered_model_alias(self.name, CHAMPION, version)
        history = json.dumps(earlier[-_REMEMBERED:])
        client.set_registered_model_tag(self.name, _EARLIER, history)

    def _earlier(self) -> list[str]:
        model = self._model(self.name)
        return list(json.loads(model.tags.get(_EARLIER, "[]"))) if model else []

    def _model(self, name: str) -> Any:
        elsewhere = tracking_uri() != default_uri() or "MLFLOW_REGISTRY_URI" in os.environ
        if not elsewhere and not Path(_DEFAULT_FILE).exists():  # merely looking would create it
            return None
        try:
            return mlflow.MlflowClient().get_registered_model(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None
