"""The registered model: its versions, `champion`, and earlier champions."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any

import mlflow
from mlflow.exceptions import MlflowException

from router_model.bundle.contents import Goal, Manifest
from router_model.bundle.layout import MANIFEST
from router_model.errors import InputError, RouterError, cause_of
from training.tracking.connection import connected, experiment, registered_model, store_exists

CHAMPION = "champion"

_URI = re.compile(r"models:/+(?P<name>[^/@]+)(?:@(?P<alias>[\w-]+)|/(?P<version>\d+|latest))")
_EARLIER = "earlier_champions"  # a tag of the registered model
_GOAL = "goal"  # a tag of a version that was promoted
_REMEMBERED = 100
_PYFUNC = Path(__file__).with_name("pyfunc_model.py")


@contextmanager
def registry() -> Iterator["Registry"]:
    """Whatever MLflow raises inside becomes one message."""
    try:
        with connected():
            yield Registry()
    except RouterError:
        raise
    except Exception as error:  # each kind of store fails in its own way
        raise InputError(f"MLflow failed: {cause_of(error)} Check MLFLOW_TRACKING_URI.") from error


def register(folder: Path, manifest: Manifest) -> str:
    """Register the bundle as a new version, within the active run."""
    logged = mlflow.pyfunc.log_model(
        name="router",
        python_model=str(_PYFUNC),
        artifacts={"bundle": str(folder)},
        pip_requirements=[f"reach-router>={installed_version('reach-router')}", "pandas"],
    )
    tags = {"model_version": manifest.model_version}
    return str(mlflow.register_model(logged.model_uri, registered_model(), tags=tags).version)


class Registry:
    def __init__(self) -> None:
        self.name = registered_model()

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

    def version_of(self, folder: Path, manifest: Manifest) -> str:
        """A bundle that was trained elsewhere is registered now."""
        known = mlflow.MlflowClient().search_model_versions(
            f"name = '{self.name}' AND tags.model_version = '{manifest.model_version}'"
        )
        if known:
            return str(max(int(entry.version) for entry in known))
        name = f"register-{manifest.model_version}"
        with mlflow.start_run(experiment_id=experiment(), run_name=name):
            return register(folder, manifest)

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

    def roll_back(self) -> tuple[str | None, str]:
        """Return the version that was champion, and the one that now is."""
        champion, earlier = self.champion(), self._earlier()
        while earlier and earlier[-1] == champion:  # the alias was moved by hand
            earlier.pop()
        if not earlier:
            raise InputError("There is no earlier champion to go back to.")
        self._move(earlier[-1], earlier[:-1])
        return champion, earlier[-1]

    def _move(self, version: str, earlier: list[str]) -> None:
        client = mlflow.MlflowClient()
        client.set_registered_model_alias(self.name, CHAMPION, version)
        history = json.dumps(earlier[-_REMEMBERED:])
        client.set_registered_model_tag(self.name, _EARLIER, history)

    def _earlier(self) -> list[str]:
        model = self._model(self.name)
        return list(json.loads(model.tags.get(_EARLIER, "[]"))) if model else []

    def _model(self, name: str) -> Any:
        try:
            return mlflow.MlflowClient().get_registered_model(name) if store_exists() else None
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None
