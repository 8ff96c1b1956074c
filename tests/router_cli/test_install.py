"""The wheel in an environment of its own, where pip picks other versions than it does for dev."""

import subprocess
import sys
import zipfile

import pytest

from tests.support.processes import ROOT, run


@pytest.mark.usefixtures("downloads")
def test_a_plain_install_routes_and_says_how_to_train(fixed_model, tmp_path):
    subprocess.run([sys.executable, "-m", "build", "-w", "-o", tmp_path, ROOT], check=True)
    wheel = next(tmp_path.glob("*.whl"))
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    assert not any(name.startswith(("data/", "tests/", "benchmarks/")) for name in names)
    assert {
        *("training/augment/texts/zh/off_topic.txt", "router_model/model/prior.json"),
        *("router_model/bundle/tagger.onnx", "router_model/bundle/tagger.npy"),
        "training/report/report.html",
    } <= names

    subprocess.run([sys.executable, "-m", "venv", tmp_path / "plain"], check=True)
    run("install", "-q", "--no-compile", wheel, program=tmp_path / "plain/bin/pip", cwd=tmp_path)
    plain = {"program": tmp_path / "plain/bin/reach-router", "cwd": tmp_path}
    run("init", "space", **plain)
    assert "logs: logs" in (tmp_path / "space/params.yaml").read_text()
    assert run("route", fixed_model, "hotel fligth taxi", **plain).stdout.startswith("travel")
    assert "reach-router[gateway]" in run("gateway", status=2, **plain).stderr
    refused = run("route", "models:/reach-router@champion", "hotel", status=2, **plain)
    assert "reach-router[registry]" in refused.stderr
    assert "serving/console/static/main.js" in names
    refused = run("train", "--logs", "space/logs", "--out", "model", status=2, **plain)
    assert f"pip install 'reach-router[train] @ {wheel.as_uri()}'" in refused.stderr
