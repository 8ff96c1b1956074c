"""The stores that earlier releases wrote open whole. The files in `stores` never change."""

import json
import shutil
from contextlib import ExitStack
from pathlib import Path

import httpx
import psycopg
import pytest

from tests.support.processes import service
from tests.support.servers import postgres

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
