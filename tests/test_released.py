"""What earlier releases stored opens whole. The files in tests/released never change."""

import json
import shutil

import httpx
import pytest

from router_model import Router
from tests.support.processes import service
from tests.support.reach import gateway


@pytest.mark.parametrize("version", [1, 2])
def test_a_bundle_decides_as_it_did(released_model, version):
    folder = released_model.with_name(f"bundle-{version}")
    router = Router.load(folder)
    assert router.manifest.format_version == version
    for text, then in json.loads(folder.with_suffix(".json").read_bytes()).items():
        now = router.route(text, explain=True).to_dict()
        assert {name: now[name] for name in then} == pytest.approx(then, abs=0.02)


def test_a_decision_store_of_format_1(released_model, tmp_path):
    store = shutil.copy(released_model.with_name("decisions-1.db"), tmp_path)
    with service(released_model, "--store", store, "--retention-days", "36500") as started:
        label = httpx.get(f"{started.url}/console/api/export?form=jsonl").json()
        (waiting,) = httpx.get(f"{started.url}/console/api/queue").json()["groups"]
    assert label.items() >= {"text": "rain 雨", "agent": "travel", "session_id": "s1"}.items()
    assert waiting["members"][0]["text"] == "invoice flight"


def test_a_gateway_state_of_format_1(released_model, tmp_path):
    shutil.copy(released_model.with_name("gateway-1.db"), tmp_path / "gateway.db")
    config = {"agents": {"a": {"endpoint": "http://127.0.0.1/unused"}}, "retention_days": 36_500}
    with gateway(tmp_path, config) as caller:
        assert caller.get("/v1/tasks/kept").json()["output_summary"] == "a: hello"
        assert caller.get("/v1/grants?user_id=u").json()["grants"][0]["allowed"]
        assert caller.get("/v1/audit").json()["calls"][0]["outcome"] == "succeeded"
        assert len(caller.get("/v1/traces/kept").json()["spans"]) == 3
