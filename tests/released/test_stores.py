"""The stores that earlier releases wrote open whole. The files in `stores` never change."""

import json
import shutil
from contextlib import ExitStack
from pathlib import Path

import httpx
import psycopg
import pytest

from tests.support.processes import service
from tests.support.reach import gateway
from tests.support.servers import postgres, redis

STORES = Path(__file__).with_name("stores")


@pytest.mark.parametrize("name", sorted(file.name for file in STORES.glob("decisions-*")))
def test_a_decision_store(released_model, tmp_path, name):
    store = shutil.copy(STORES / name, tmp_path)
    with ExitStack() as stack:
        if "postgres" in name:
            store = stack.enter_context(postgres()).url
            with psycopg.connect(store) as connection:
                connection.execute((tmp_path / name).read_bytes())
        options = ("--store", store, "--retention-days", "36500")
        url = stack.enter_context(service(released_model, *options)).url
        exported = httpx.get(f"{url}/console/api/export?form=jsonl").text.splitlines()
        label, *marked = map(json.loads, exported)
        (waiting,) = httpx.get(f"{url}/console/api/queue").json()["groups"]
        guess = {"text": label["text"], "agent": "billing", "labelled_by": "model"}
        httpx.post(f"{url}/feedback", json=guess).raise_for_status()
        assert httpx.get(f"{url}/console/api/export?form=jsonl").text.splitlines() == exported
        assert httpx.delete(f"{url}/agents/added").is_success == (name != "decisions-1.db")
        assert httpx.put(f"{url}/agents/another", json={}).is_success
    assert label.items() >= {"text": "rain 雨", "agent": "travel", "session_id": "s1"}.items()
    marks = [(row["text"], row.get("labelled_by"), row.get("sample")) for row in marked]
    has_marks = name in ("decisions-3.db", "decisions-postgres-2.sql")
    assert marks == [("hotel", None, "random"), ("invoice flight", "model", None)] * has_marks
    assert waiting["members"][0]["text"] == "invoice flight"


@pytest.mark.parametrize("name", sorted(path.name for path in STORES.glob("gateway-*")))
def test_a_gateway_state(tmp_path, name):
    state = shutil.copy(STORES / name, tmp_path)
    with ExitStack() as stack:
        if "redis" in name:
            state = stack.enter_context(
                redis(tmp_path, "--appendonly", "no", "--dbfilename", name)
            ).url
        caller = stack.enter_context(gateway(tmp_path, {"state": state, "retention_days": 36_500}))
        assert caller.get("/v1/tasks/kept").json()["output_summary"] == "a: hello"
        assert caller.get("/v1/grants?user_id=u").json()["grants"][0]["allowed"]
        assert caller.get("/v1/audit").json()["calls"][0]["outcome"] == "succeeded"
        assert len(caller.get("/v1/traces/kept").json()["spans"]) == 3
        later = [caller.get(f"/v1/{kind}").json()[kind] for kind in ("workflows", "agents")]
        assert list(map(len, later)) == [name != "gateway-1.db"] * 2
        assert caller.get("/v1/tasks?agent=a&q=kept").json()["tasks"][0]["task_id"] == "kept"
        has_names = name in ("gateway-3.db", "gateway-redis-2.rdb")
        approval = caller.get("/v1/audit").json()["calls"][0]["approval"]
        assert (approval and approval["by"]) == ("operator" if has_names else None)
        assert caller.post("/v1/tools/t").status_code == 403
        caller.put("/v1/suspensions/another").raise_for_status()
        assert caller.get("/v1/audit").json()["calls"][0]["outcome"] == "denied"
        assert len(caller.get("/v1/actions").json()["actions"]) == (3 if has_names else 1)
