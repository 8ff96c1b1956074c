import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from router_model import InputError, RouteRequest
from server_platform.sqlite_file import StoreUnavailable
from serving.console.traffic import traffic
from serving.store.database import open_store
from serving.store.decisions import decision_row, expire, insert
from serving.store.stored_request import to_stored
from tests.support.processes import eventually, run, service
from tests.support.servers import postgres


@pytest.fixture(scope="module")
def database():
    with postgres() as daemon:
        yield daemon


@pytest.fixture(scope="module")
def replicas(database, fixed_model, released_model):
    options = ("--store", database.url, "--shadow", released_model)
    with service(fixed_model, *options) as first, service(fixed_model, *options) as second:
        yield [httpx.Client(base_url=replica.url, timeout=60) for replica in (first, second)]


def test_replicas_share_feedback_agents_and_the_console(replicas, database, tmp_path):
    first, second = replicas
    texts = ["invoice flight 100% ?\0", *(f"qqq xxx zzz {end}" for end in ("qx", "xz", "zq", "qq"))]
    decided = [
        first.post("/route", json={"text": text, "session_id": "s"}).json() for text in texts
    ]
    label = {"decision_id": decided[0]["decision_id"], "agent": "天气"}
    assert second.post("/feedback", json=label).status_code == 200
    undone = second.post("/feedback", json=label | {"agent": "travel"}).json()["label_id"]
    assert first.post("/console/api/undo", json={"label_ids": [undone]}).json() == {"undone": 1}
    row = json.loads(run("export", "--store", database.url, cwd=tmp_path).stdout)
    assert (row["text"], row["agent"]) == ("invoice flight 100% ?", "天气")

    def page(name):
        return second.get(f"/console/api/{name}").raise_for_status().json()

    eventually(lambda: page("traffic")["decisions"] == page("shadow")["compared"] == 5)
    assert page("progress")["waiting"] == 4
    first.put("/agents/new", json={"examples": ["qqq xxx zzz"]}).raise_for_status()
    eventually(lambda: second.post("/route", json={"text": "zzz qqq"}).json()["agent"] == "new")
    assert second.delete("/sessions/s").json() == {"decisions": 5, "labels": 1}


def test_routing_outlives_the_database_and_feedback_comes_back_with_it(replicas, database):
    first, _ = replicas
    database.stop()
    decision_id = (
        first.post("/route", json={"text": "rain"}).raise_for_status().json()["decision_id"]
    )
    label = {"decision_id": decision_id, "agent": "travel"}
    assert first.post("/feedback", json=label).json()["error"]["code"] == "store_unavailable"
    database.start()
    eventually(lambda: first.post("/feedback", json=label).status_code == 200)


def test_the_pool_reuses_connections_fails_fast_in_an_outage_and_recovers(database, caplog):
    store = open_store(database.url, create=True)

    def backend_pid():
        with store.reading() as connection:
            return connection.execute("SELECT pg_backend_pid() AS pid").fetchone()["pid"]

    assert backend_pid() == backend_pid()
    with store.reading(), store.reading(), store.reading():
        pass  # three idle connections, which the restart breaks
    database.stop()
    try:
        for _ in range(2):  # the first call finds a broken connection, the second finds none
            with pytest.raises(StoreUnavailable):
                backend_pid()

        def is_brief():
            with pytest.raises(StoreUnavailable) as raised:
                backend_pid()
            return "after 0.10 sec" in str(raised.value.__cause__)  # the full timeout is 2 s

        assert [is_brief() for _ in range(5)] == [True] * 5
    finally:
        database.start()

    def answers():
        with suppress(StoreUnavailable):
            return backend_pid()

    eventually(answers, seconds=3)
    with ThreadPoolExecutor(30) as threads:
        assert all(threads.map(lambda _: answers(), range(200)))
    assert not caplog.records


def test_totals_follow_a_repeated_batch_and_expiry_and_a_newer_format_is_refused(
    database, fixed_router
):
    store, long_ago = open_store(database.url, create=True), time.time() - 20 * 86_400
    row = decision_row(
        to_stored(RouteRequest(text="old"), masked=False), fixed_router.route("old"), long_ago
    )
    with store.writing() as connection:

        def old():
            since = (traffic(connection, long_ago + s)["decisions"] for s in (-3600, 3600))
            return next(since) - next(since)

        insert(connection, [row])
        insert(connection, [row])
        assert old() == 1
        expire(connection, long_ago + 1)
        assert old() == 0
        connection.execute("UPDATE format SET version = 99")
    with pytest.raises(InputError, match="Upgrade"):
        open_store(database.url)
