import csv
import io
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx
import psutil
import pytest

from router_model.schema.identity import correction_key
from router_model.schema.request import Turn
from tests.support import tiny
from tests.support.failures import full, locked
from tests.support.processes import eventually, http, run, service
from training.data.labels import corrections_of
from training.data.rows import read_log


@contextmanager
def service_with_store(model, store, *options, **variables):
    with (
        service(model, "--store", store, *options, **variables) as started,
        # No kept connections, so that requests spread over the workers.
        httpx.Client(base_url=started.url, timeout=60, headers={"Connection": "close"}) as client,
    ):
        client.process = psutil.Process(started.process.pid)
        yield client


def decide(client, text, **more):
    return (
        client.post("/route", json={"text": text, **more}).raise_for_status().json()["decision_id"]
    )


def post_feedback(client, agent, **request):
    return client.post("/feedback", json={"agent": agent, **request})


def exported(store, *options):
    lines = run("export", "--store", store, *options, cwd=store.parent).stdout.splitlines()
    return {row.get("text"): row for row in map(json.loads, lines)}


def count(store, table):
    with closing(sqlite3.connect(store)) as connection:
        return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def on_disk(store):
    return b"".join(file.read_bytes() for file in store.parent.glob(f"{store.name}*"))


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store.db"


def test_feedback_from_any_worker_survives_a_kill_and_the_latest_wins(fixed_model, store):
    with service_with_store(fixed_model, store, "--workers", "2") as client:

        def route_and_label(number):
            decision_id = decide(client, f"rain {number}")
            return post_feedback(client, "travel", decision_id=decision_id).status_code

        with ThreadPoolExecutor(6) as pool:
            assert set(pool.map(route_and_label, range(30))) == {200}
        decide(client, "never labelled")
        corrected = post_feedback(client, "billing", text="hotel taxi").json()["label_id"]

        def routed_to():
            answers = (client.post("/route", json={"text": "hotel taxi"}) for _ in range(12))
            return {answer.json()["agent"] for answer in answers}

        eventually(lambda: routed_to() == {"billing"})
        client.post("/console/api/undo", json={"label_ids": [corrected]}).raise_for_status()
        eventually(lambda: "billing" not in routed_to())
        assert not post_feedback(client, "新来的", text="RAIN  7").json()["known_agent"]
        for text in ("rain 8", "rain 9 at night"):
            post_feedback(client, "billing", text=text, labelled_by="model").raise_for_status()
        for process in (*client.process.children(), client.process):
            process.kill()
    rows = exported(store)
    assert len(rows) == 31
    assert [text for text, row in rows.items() if "labelled_by" in row] == ["rain 9 at night"]
    assert (rows["RAIN  7"]["agent"], rows["rain 8"]["agent"]) == ("新来的", "travel")
    assert not exported(store, "--since", "2999-01-01")
    assert store.stat().st_mode & 0o077 == 0


def test_bad_feedback_is_refused_with_its_cause(fixed_model, fixed_service, store):
    with service_with_store(fixed_model, store) as client:
        answers = [
            post_feedback(client, "a", decision_id="d-0000000000000000"),
            post_feedback(client, "a", decision_id=decide(client, " ")),
            post_feedback(client, " ", text="rain"),
            post_feedback(client, "a"),
            http.post(f"{fixed_service.url}/feedback", json={"text": "x", "agent": "a"}),
            client.post("/feedback", json={}, headers={"Sec-Fetch-Site": "cross-site"}),
            client.get("/console/api/queue", headers={"Host": "rebound.example"}),
        ]
    assert [(answer.status_code, answer.json()["error"]["code"]) for answer in answers] == [
        (404, "unknown_decision"),
        (422, "no_text"),
        (422, "invalid_request"),
        (422, "invalid_request"),
        (409, "no_store"),
        (403, "forbidden"),
        (403, "forbidden"),
    ]
    assert not exported(store)


def test_masking_and_deletion_leave_no_trace_in_the_file(fixed_model, store):
    keys = {"REACH_API_KEYS": "user", "REACH_ADMIN_KEYS": "root"}
    with service_with_store(fixed_model, store, "--mask", **keys) as client:
        client.headers["Authorization"] = "Bearer user"
        private = {"session_id": "li@example.cn", "context": {"user": {"phone": 13900001111}}}
        post_feedback(client, "travel", decision_id=decide(client, "zebra 13812345678", **private))
        post_feedback(client, "travel", decision_id=decide(client, "okapi", session_id="a/b"))
        assert exported(store)["zebra <phone>"]["context"] == {"user": {"phone": "<phone>"}}
        assert not any(secret in on_disk(store) for secret in (b"138123", b"139000", b"example.cn"))

        assert post_feedback(client, "billing", decision_id="l-1").status_code == 404
        assert client.delete("/sessions/li@example.cn").status_code == 403
        assert client.get("/console/api/queue").status_code == 403
        decide(client, "zebra not written yet", session_id="li@example.cn")
        client.headers["Authorization"] = "Bearer root"
        assert client.delete("/sessions/li@example.cn").json()["labels"] == 1
        post_feedback(client, "travel", decision_id=decide(client, "later"))
        assert b"zebra" not in on_disk(store)
        assert client.get("/console/api/traffic").json()["decisions"] == 2
        run("forget", "--store", store, "--session", "a/b", cwd=store.parent)

        chat = {"model": "m", "user": "u/1", "messages": [{"role": "user", "content": "zebra"}]}
        envelope = {"task": {"input": {"text": "gnu", "system": "zebra"}}, "user_id": "u/2"}
        for body in (chat, envelope):
            decision_id = client.post("/route", json=body).json()["decision_id"]
            post_feedback(client, "travel", decision_id=decision_id).raise_for_status()
        post_feedback(client, "travel", text="zebra crossing", user_id="u/1")
        assert client.delete("/users/u/1").json() == {"decisions": 1, "labels": 2}
        assert b"zebra" not in on_disk(store)
        run("forget", "--store", store, "--user", "u/2", cwd=store.parent)
    assert list(store.parent.glob(f"{store.name}*")) == [store]
    assert list(exported(store)) == ["later"]


def test_a_routing_key_corrects_nothing_and_stops_no_training(fixed_model, store, tmp_path):
    keys = {"REACH_API_KEYS": '{"shop": "user"}', "REACH_ADMIN_KEYS": '{"ops": "root"}'}
    with service_with_store(fixed_model, store, **keys) as client:
        client.headers["Authorization"] = "Bearer root"
        post_feedback(client, "travel", text="hotel").raise_for_status()
        client.headers["Authorization"] = "Bearer user"
        assert post_feedback(client, "billing", text="hotel").json()["disputed"]
        assert not post_feedback(client, "billing", text="tax").json()["disputed"]
        for origin in ("person", "model"):
            assert post_feedback(client, origin, text=origin, labelled_by=origin).json()["disputed"]
        decision_id = decide(client, "rain")
        later = client.post("/feedback", json={"decision_id": decision_id, "incumbent": "old"})
        assert later.json()["label_id"] is None
        post_feedback(client, "天气", decision_id=decision_id)
    rows = exported(store)
    assert [row["given_by"] for row in rows.values()] == ["ops", *["shop"] * 4]
    assert [text for text, row in rows.items() if "feedback_at" in row] == ["hotel"]
    assert rows["rain"]["incumbent"] == "old"
    tiny.write_rows(tmp_path / "logs.jsonl", [*tiny.rows(5, seed=1), *rows.values()])
    checked = json.loads(run("check", "--logs", "logs.jsonl", "--json", cwd=tmp_path).stdout)
    assert checked["agents"] == dict.fromkeys(tiny.TOPICS, 6)


def test_decisions_expire_and_labels_stay(fixed_model, store):
    with service_with_store(fixed_model, store, "--retention-days", str(1 / 86_400)) as client:

        def is_found(text, **feedback):
            """On a busy machine a decision may expire before its feedback comes."""
            feedback["decision_id"] = decide(client, text)
            return client.post("/feedback", json=feedback).is_success

        eventually(lambda: is_found("rain", agent="travel"))
        eventually(lambda: count(store, "decisions") == count(store, "requests") == 0)
        eventually(lambda: is_found("zebra", incumbent="a"))
        eventually(lambda: b"zebra" not in on_disk(store))
    assert list(exported(store)) == ["rain"]


@pytest.mark.parametrize("failing", [locked, full])
def test_routing_goes_on_while_the_store_fails_and_nothing_is_lost(fixed_model, store, failing):
    with service_with_store(fixed_model, store) as client:
        with failing(store, client.process):
            decision_id = decide(client, "rain")
            for request in ({"decision_id": decision_id}, {"text": "snow"}):
                answer = post_feedback(client, "travel", **request)
                assert (answer.status_code, answer.json()["error"]["code"]) == (
                    503,
                    "store_unavailable",
                )
        assert post_feedback(client, "travel", decision_id=decision_id).status_code == 200
    assert list(exported(store)) == ["rain"]


def test_a_spreadsheet_holds_no_formula_and_reads_back_the_same(fixed_model, store, tmp_path):
    talk = [
        {"role": role, "content": text}
        for role, text in (
            ("system", "secret"),
            ("user", "雨"),
            ("assistant", "Yes"),
            ("user", "+1"),
        )
    ]
    with service_with_store(fixed_model, store) as client:
        post_feedback(
            client, "@agent", text='=HYPERLINK("x");=1', session_id="-1"
        ).raise_for_status()
        post_feedback(client, "天气", messages=talk).raise_for_status()
    logs = []
    for form in ("csv", "jsonl"):
        printed = run("export", "--store", store, "--format", form, cwd=tmp_path).stdout
        (file := tmp_path / f"labels.{form}").write_text(printed, encoding="utf-8")
        logs.append([row.to_json() for row in read_log([file], print).rows])
    assert logs[0] == logs[1]
    assert len(logs[0]) == 2
    cells = [
        cell
        for row in csv.reader(io.StringIO((tmp_path / "labels.csv").read_text("utf-8")))
        for cell in row
    ]
    assert not any(cell.startswith(tuple("=+-@")) or "secret" in cell for cell in cells)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE TABLE runs (id)", "no decision store"),
        ("PRAGMA user_version = 99", "Upgrade"),
        (None, "not a database"),
    ],
)
def test_another_file_is_left_alone(fixed_model, store, script, message):
    if script:
        with closing(sqlite3.connect(store)) as connection:
            connection.execute(script)
    else:
        store.write_text("text,agent\n" * 100)
    before = store.read_bytes()
    assert (
        message
        in run(
            "serve", fixed_model, "--store", store, "--port", 0, cwd=store.parent, status=2
        ).stderr
    )
    assert store.read_bytes() == before


def test_a_label_belongs_to_the_request_with_its_current_agent(fixed_model, store, tmp_path):
    labels = {None: "general", "team1": "travel", "team2": "billing"}
    with service_with_store(fixed_model, store) as client:
        decisions = {name: decide(client, "yes", current_agent=name) for name in labels}
        post_feedback(client, "天气", decision_id=decisions["team1"]).raise_for_status()
        post_feedback(client, "billing", decision_id=decisions["team2"]).raise_for_status()
        (unlabelled,) = client.get("/console/api/queue").json()["groups"]
        assert unlabelled["members"][0]["current_agent"] is None
        post_feedback(client, "general", decision_id=decisions[None]).raise_for_status()
        post_feedback(client, "travel", text="yes", current_agent="team1").raise_for_status()
    for form in ("csv", "jsonl"):
        printed = run("export", "--store", store, "--format", form, cwd=tmp_path).stdout
        (file := tmp_path / f"labels.{form}").write_text(printed, encoding="utf-8")
        rows = read_log([file], print).rows
        assert len(rows) == len(labels)
        assert {row.current_agent: row.agent for row in rows} == labels
        assert corrections_of(rows, list(labels.values())) == {
            correction_key([Turn("yes")], name): index for index, name in enumerate(labels)
        }
