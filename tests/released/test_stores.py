"""The stores that earlier releases wrote open whole. The files in `stores` never change."""

import json
import shutil
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import psycopg
import pytest

from router_model import Router
from router_model.bundle.reader import read_bundle
from router_model.routing.corrections import with_corrections
from router_model.schema.request import Turn
from serving.console.search import search
from serving.console.view import StoreView
from serving.store.database import open_store
from serving.store.decisions import forget
from serving.store.importing import import_rows
from serving.store.labels import corrections
from tests.support.processes import service
from tests.support.servers import postgres
from training.data.rows import Row

STORES = Path(__file__).with_name("stores")


@contextmanager
def copy_of(name, folder):
    if "postgres" not in name:
        yield shutil.copy(STORES / name, folder)
        return
    with postgres() as database:
        with psycopg.connect(database.url) as connection:
            connection.execute((STORES / name).read_bytes())
        yield database.url


@pytest.mark.parametrize("name", sorted(file.name for file in STORES.glob("decisions_of_users-*")))
def test_what_a_release_stored_can_be_labelled_corrected_and_forgotten(
    released_model, tmp_path, name
):
    bundle = read_bundle(released_model)
    with copy_of(name, tmp_path) as location, closing(open_store(location)) as store:
        with store.reading() as connection:
            waiting = search(StoreView(connection, bundle), "error")["members"]
        assert [(one["text"], one["seen"]) for one in waiting] == [
            ("error 500", 2),
            ("error 403", 1),
        ]
        router = Router(with_corrections(bundle, corrections(store)))
        decision = router.route(f"{'a ' * 1500}rain{' b' * 1500}")
        assert (decision.agent, decision.confidence >= 0.99) == ("billing", True)
        assert forget(store, "user_id", "u-1") == {"decisions": 1, "labels": 1}
        *_, totals = import_rows(store, bundle, [Row((Turn("okapi"),), "", session_id="gone")])
        assert totals.forgotten == 1


@pytest.mark.parametrize("name", sorted(file.name for file in STORES.glob("decisions-*")))
def test_a_decision_store(released_model, tmp_path, name):
    with (
        copy_of(name, tmp_path) as store,
        service(released_model, "--store", store, "--retention-days", "36500") as started,
    ):
        url = started.url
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
