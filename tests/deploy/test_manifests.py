"""No container runs here. The files are held to their schemas, and to our own readers."""

import tomllib

import kubernetes_validate
import pytest
import yaml

from agent_reach.gateway.config.loader import load_config
from tests.support.processes import ROOT

DEPLOY = ROOT / "deploy"


@pytest.mark.parametrize("name", ["router", "gateway", "secret.example"])
def test_a_manifest_fits_the_schemas_of_kubernetes(name):
    resources = list(yaml.safe_load_all((DEPLOY / f"kubernetes/{name}.yaml").read_text()))
    checked = [kubernetes_validate.validate(one, "1.32", strict=True) for one in resources]
    assert set(checked) == {"1.32"}


def test_the_embedded_configurations_load(tmp_path):
    compose = yaml.safe_load((DEPLOY / "replicas/compose.yaml").read_text())
    secret = yaml.safe_load((DEPLOY / "kubernetes/secret.example.yaml").read_text())
    for text in (compose["configs"]["gateway"]["content"], secret["stringData"]["gateway.yaml"]):
        (tmp_path / "gateway.yaml").write_text(text)
        assert load_config(tmp_path / "gateway.yaml").config.api_keys


def test_the_image_gets_all_that_the_wheel_is_built_from():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"][
        "targets"
    ]["wheel"]
    allowed = set((ROOT / ".dockerignore").read_text().split())
    assert {f"!{name}" for name in (*wheel["packages"], *wheel["force-include"])} <= allowed
