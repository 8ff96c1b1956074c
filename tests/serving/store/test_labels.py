"""Which label stands, what `import` adds and what `export` gives, in both databases."""

import json
import time
from dataclasses import replace

import pytest

from router_model import Router, RouteRequest
from router_model.agents.capabilities import Capability
from router_model.agents.labels import Labels
from router_model.bundle.reader import read_bundle
from router_model.routing.changes import renamed
from router_model.schema.request import Turn
from serving.console.traffic import traffic
from serving.store import agents, labels
from serving.store.agents import VectorCache
from serving.store.decisions import decision_row, delete_imported, expire, forget, insert
from serving.store.export import as_lines, labelled_rows, left_out
from serving.store.importing import import_rows
from serving.store.labels import Label
from serving.store.stored_request import to_stored
from tests.support import tiny
from tests.support.processes import run
from training.data.rows import Row, read_log


@pytest.fixture(scope="module")
def bundle(released_model):
    return read_bundle(released_model)


def row(text, agent="", **more):
    return Row((Turn(text),), agent, **more)


def imported(store, bundle, rows):
    *_, totals = import_rows(store, bundle, rows)
    return totals.added, totals.by_person, totals.by_model


def give(store, text, label, reference=None):
    with store.writing() as connection:
        stored = to_stored(RouteRequest(text=text), masked=False)
        return labels.add(connection, stored, label, reference)


def exported(store, *files):
    rows = labelled_rows(store, Labels(files))
    return [(one["text"], one["agent"], one.get("labelled_by"), one.get("sample")) for one in rows]


def count(store, table):
    with store.reading() as connection:
        return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_a_person_outranks_a_model_whoever_comes_last(store, bundle):
    give(store, "rain", Label("billing", by_model=True))
    assert exported(store) == [("rain", "billing", "model", None)]
    by_person = give(store, "rain", Label("天气"))
    give(store, "rain", Label("travel", by_model=True))
    imported(store, bundle, [row("rain", "from the logs")])
    assert exported(store) == [("rain", "天气", None, None)]
    labels.undo(store, [by_person])
    assert exported(store) == [("rain", "from the logs", None, None)]
    delete_imported(store)
    assert exported(store) == [("rain", "travel", "model", None)]


def test_a_repeated_save_is_one_save(store):
    first, second = (give(store, "rain", Label("天气"), "d-1") for _ in range(2))
    assert first == second
    labels.undo(store, [second])
    assert exported(store) == []


def test_a_request_that_was_drawn_twice_keeps_its_weight_and_takes_a_correction(store):
    for decision_id in ("d-1", "d-2"):
        give(store, "rain", Label("travel", sampled=True), decision_id)
    give(store, "rain", Label("天气"))
    assert exported(store) == [("rain", "天气", None, "random")] * 2


def test_export_reads_labels_through_the_capability_files(store, bundle):
    for agent in ("old", "split", "retired", "same"):
        give(store, f"for {agent}", Label(agent))
    files = (
        Capability("new", aliases=("old",), replaces=("split",)),
        Capability("retired", enabled=False),
    )
    assert [agent for _, agent, *_ in exported(store, *files)] == ["new", "same"]
    retired, split = left_out(store, Labels(files))
    with store.writing() as connection:
        agents.remember_names(connection, Router(renamed(bundle, Labels(files))))
    assert [one["agent"] for one in labelled_rows(store, agents.recall_names(store))] == [
        "new",
        "same",
    ]
    assert '1 labelled "retired"' in retired
    assert "split into new" in split


def test_an_import_adds_only_what_is_new(store, bundle):
    rows = [row("rain"), row("rain"), row("hotel", "travel"), row("tax", "travel", by_model=True)]
    assert imported(store, bundle, rows) == (4, 1, 1)
    assert imported(store, bundle, rows) == (0, 0, 0)
    rows[0] = replace(rows[0], agent="天气", random_sample=True)
    assert imported(store, bundle, [*rows, row("rain"), row("snow")]) == (2, 1, 0)
    assert exported(store) == [
        ("hotel", "travel", None, None),
        ("tax", "travel", "model", None),
        ("rain", "天气", None, "random"),
    ]


def test_imported_requests_are_no_traffic_and_go_only_when_deleted(store, bundle):
    imported(store, bundle, [row("rain", session_id="s"), row("hotel"), row("tax", "billing")])
    give(store, "hotel", Label("travel"))
    with store.writing() as connection:
        assert traffic(connection, time.time() - 3600)["decisions"] == 0
        expire(connection, 2**40)
    assert count(store, "decisions") == count(store, "embeddings") == 3
    forget(store, "session_id", "s")
    assert count(store, "embeddings") == 2
    assert delete_imported(store) == {"labels": 1, "decisions": 2}
    assert count(store, "embeddings") == 1
    assert exported(store) == [("hotel", "travel", None, None)]


def test_a_caller_outranks_a_model_and_no_admin(store, bundle):
    give(store, "rain", Label("billing", by_model=True))
    give(store, "rain", Label("travel", by_caller=True, given_by="shop"))
    (own,) = labelled_rows(store, Labels())
    assert own == {"text": "rain", "agent": "travel", "labelled_by": "caller", "given_by": "shop"}
    assert not labels.corrections(store)
    imported(store, bundle, [row("rain", "天气", random_sample=True)])
    give(store, "rain", Label("billing", by_caller=True))
    assert exported(store) == [("rain", "天气", None, "random")]


@pytest.mark.parametrize("masked", [False, True])
def test_a_forgotten_user_or_session_does_not_come_back(store, bundle, masked):
    rows = [
        row("rain", "天气", user_id="li@example.cn", session_id="s1"),
        row("snow", "天气", session_id="s1"),
        row("tax", "billing", session_id="13812345678"),
        row("hotel", "travel", user_id="another", session_id="s1"),
    ]
    list(import_rows(store, bundle, rows, masked=masked))
    saved = list(labelled_rows(store, Labels()))
    assert forget(store, "user_id", "li@example.cn") == {"decisions": 2, "labels": 2}
    assert forget(store, "session_id", "13812345678") == {"decisions": 1, "labels": 1}
    for log in (rows, [row(**one) for one in saved]):
        *_, totals = import_rows(store, bundle, log)
        assert (totals.forgotten, totals.added) == (3, 0)
    assert [text for text, *_ in exported(store)] == ["hotel"]


def test_the_store_remembers_its_masking(store, bundle):
    list(import_rows(store, bundle, [row("rain", "天气")], masked=True))
    imported(store, bundle, [row("call 13812345678", "travel")])
    assert exported(store)[1][0] == "call <phone>"


def test_export_keeps_all_that_training_reads(store, bundle, tmp_path):
    turns = (Turn("hi", attachments=("a.pdf",)), Turn("Yes?", False), Turn("", True, ("b.xlsx",)))
    given = Row(turns, "travel", context={"tenant": "a"}, incumbent="billing", user_id="u")
    imported(store, bundle, [given])
    for form in ("csv", "jsonl"):
        lines = as_lines(labelled_rows(store, Labels()), form)
        (file := tmp_path / f"out.{form}").write_text("".join(lines), "utf-8")
        assert [one.to_json() for one in read_log([file], print).rows] == [given.to_json()]


def test_a_batch_that_comes_again_is_stored_once(store, bundle):
    request = RouteRequest(text="rain")
    own = decision_row(to_stored(request, masked=False), Router(bundle).route(request), time.time())
    for _ in range(2):
        with store.writing() as connection:
            insert(connection, [own])
            assert traffic(connection, 0)["decisions"] == 1


def test_the_vector_cache_keeps_what_is_in_use(store):
    for key in "abcd":
        VectorCache(store).get(key, lambda: b"\0\1")
    cache = VectorCache(store)
    assert cache.get("b", lambda: b"anew") == b"\0\1"
    cache.prune()
    assert [cache.get(key, lambda: b"anew") for key in "ab"] == [b"anew", b"\0\1"]


def test_the_commands_keep_the_marks_of_rows_and_mask(released_model, tmp_path):
    lines = [
        {"text": "rain 13812345678", "agent": "天气", "labelled_by": "model"},
        {"text": "hotel", "agent": "trips", "sample": "random"},
        {"text": "tax"},
    ]
    tiny.write_rows(tmp_path / "logs.jsonl", lines)
    (tmp_path / "agent.json").write_text(json.dumps({"name": "travel", "aliases": ["trips"]}))
    command = ("import", released_model, "--logs", "logs.jsonl", "--store", "s.db", "--mask")
    assert "Imported requests: 3." in run(*command, cwd=tmp_path).stdout
    options = ("--store", "s.db", "--format", "csv", "--capabilities", "agent.json")
    (file := tmp_path / "out.csv").write_text(run("export", *options, cwd=tmp_path).stdout, "utf-8")
    rows = read_log([file], print).rows
    assert [(one.text, one.agent, one.by_model, one.random_sample) for one in rows] == [
        ("rain <phone>", "天气", True, False),
        ("hotel", "travel", False, True),
    ]
