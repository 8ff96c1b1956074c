import json
import os
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from router_model import Router
from router_model.bundle.layout import FORMAT_VERSION
from router_model.bundle.reader import read_bundle
from tests.support import quick, tiny
from tests.support.processes import ROOT, run, service

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--example-model", type=Path, help="a model of the example, such as demo/model"
    )
    parser.addoption("--tiny-workspace", type=Path, help="what that fixture made in an earlier run")
    parser.addoption("--quick", action="store_true", help=quick.__doc__)


def pytest_configure(config):
    if config.getoption("--quick"):
        os.environ[quick.VARIABLE] = "1"
        # A test that downloads and lacks the fixture `downloads` fails, whatever is cached.
        os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_CACHE=os.devnull, PIP_NO_INDEX="1")


def is_slow(item):
    """It downloads, or it trains with the tiny encoder instead of sharing the tiny model."""
    fixtures = item._fixtureinfo
    asked = [*fixtures.argnames]
    for name, definitions in fixtures.name2fixturedefs.items():
        if name != "tiny_workspace":
            asked += definitions[-1].argnames
    return "downloads" in item.fixturenames or "tiny_encoder" in asked


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """In a parallel run a file stays in one process, as do all tests of the example's model.

    The longest groups start first, so that the processes finish together.
    """

    def group_of(item):
        return "example" if "example_model" in item.fixturenames else item.path.stem

    slow = [item for item in items if is_slow(item)]
    if config.getoption("--quick"):
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if item not in slow]
    slow_groups = set(map(group_of, slow))
    items.sort(key=lambda item: (group_of(item) != "example", group_of(item) not in slow_groups))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))


def made_once(tmp_path_factory, name, make):
    """A folder that `make` has filled, which the processes of a parallel run share."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with FileLock(f"{folder}.lock"):
        if not (made := folder.with_suffix(".made")).exists():
            folder.mkdir()
            make(folder)
            made.touch()
    return folder


@pytest.fixture(scope="session")
def downloads():
    """A test or a fixture asks for this if it fetches an encoder or a package."""


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    return made_once(tmp_path_factory, "encoder", tiny.save_encoder)


@pytest.fixture(scope="session")
def tiny_workspace(request, tmp_path_factory, tiny_encoder):
    """A folder in which `train` has run."""
    if given := request.config.getoption("--tiny-workspace"):
        return given

    def train(folder):
        tiny.write_rows(folder / "logs.jsonl", tiny.rows(120))
        odd = [
            {"text": "<script>alert(1)</script> invoice refund payment", "agent": "travel"},
            {"text": "qwv xkcd zzz", "agent": "out_of_scope"},
        ]
        tiny.write_rows(folder / "test.jsonl", tiny.rows(20, seed=1) + odd)
        (folder / "rules.yaml").write_text(tiny.RULES)
        options = "--logs logs.jsonl --rules rules.yaml --test test.jsonl --out model --json"
        options += " --examples"
        done = run("train", *options.split(), "--encoder", tiny_encoder, cwd=folder)
        (folder / "printed.json").write_text(json.dumps(json.loads(done.stdout)))

    return made_once(tmp_path_factory, "workspace", train)


@pytest.fixture(scope="session")
def tiny_model(tiny_workspace):
    return tiny_workspace / "model"


@pytest.fixture(scope="session")
def tiny_router(tiny_model):
    return Router.load(tiny_model)


@pytest.fixture(scope="session")
def fixed_model():
    """A stored copy of one `tiny_model`, so that a server's test depends on no training run."""
    return ROOT / "tests" / "support" / "fixed-model"


@pytest.fixture(scope="session")
def fixed_router(fixed_model):
    return Router.load(fixed_model)


@pytest.fixture(scope="session")
def fixed_service(fixed_model):
    with service(fixed_model, REACH_MAX_BODY_BYTES="200000", REACH_MAX_BATCH="50") as started:
        yield started


@pytest.fixture(scope="session")
def released_model():
    """A second model of the tiny agents, as the first release wrote it."""
    return ROOT / "tests" / "released" / "tiny-bundle"


@pytest.fixture(scope="session")
def stored_bundle():
    """A bundle of today's format, of the agents in `tests/released/sampling/world.py`.

    It is stored, so a test of it depends on no training run.
    """
    return read_bundle(ROOT / "tests" / "released" / f"format-{FORMAT_VERSION}" / "bundle")


@pytest.fixture(scope="session")
def example_model(downloads, request, tmp_path_factory):
    """The example workspace, trained with the real encoder."""
    if given := request.config.getoption("--example-model"):
        return given
    data = ROOT / "data"
    sources = ["--logs", data / "logs", "--agents", data / "agents", "--rules", data / "rules.yaml"]

    def train(folder):
        done = run("train", *sources, "--out", "model", cwd=folder)
        assert "paraphrase-multilingual-MiniLM-L12-v2" in done.stderr

    return made_once(tmp_path_factory, "example", train) / "model"


@pytest.fixture(scope="session")
def example_router(example_model):
    return Router.load(example_model)
