"""Whose label stands, and what an old label means today."""

import json
import shlex
from collections import Counter
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from router_cli.main import app
from router_model import InputError, RuleSet, load_rules
from router_model.agents.capabilities import Capability
from router_model.schema.request import Turn
from tests.support.tiny import write_rows
from training.data.checks import find_problems
from training.data.inputs import (
    TrainingData,
    agents_of,
    for_training,
    other_agents_of,
    read_labelled,
)
from training.data.labels import corrections_of
from training.data.rows import Log, Row

AGENTS = """\
agents:
  - {name: reports, aliases: [weekly, summary]}
  - {name: rooms, replaces: [office]}
  - {name: mail, replaces: [office]}
  - {name: fax, enabled: false}
"""
FILES = [
    Capability("reports", aliases=("weekly",)),
    Capability("rooms", replaces=("office",)),
    Capability("fax", enabled=False),
    Capability("general", aliases=("misc",)),
]


def row(text, agent, day=None, **fields):
    return Row(
        (Turn(text),), agent, feedback_at=day and datetime(2026, 3, day, tzinfo=UTC), **fields
    )


def trained(rows, test=(), **fields):
    once = for_training(TrainingData(rows, FILES, **fields), print, test)
    assert for_training(once, pytest.fail, test) == once
    return [(one.text, one.agent) for one in once.rows]


def check(*arguments):
    return CliRunner().invoke(app, ["check", *map(str, arguments)], catch_exceptions=False)


def test_a_persons_label_outranks_a_models_however_late():
    rows = [row("Pay me", "a"), row("pay me", "b", 9, by_model=True), row("hi", "b", by_model=True)]
    assert trained(rows) == [("Pay me", "a"), ("hi", "b")]
    assert corrections_of(rows, ["a", "b"]) == {}


def test_a_label_given_to_the_masked_request_outranks_too():
    rows = [row("call 13800138000", "b", by_model=True), row("call <phone>", "a", 1)]
    assert trained(rows) == [("call <phone>", "a")]


def test_a_models_label_does_not_use_up_a_test_or_validation_row():
    rows = [row(text, "a", by_model=True) for text in ("one", "two", "three")]
    validation = [row("two", "weekly"), row("three", "a", by_model=True), row("four", "office")]
    assert trained(rows, [row("one", "a")], validation=validation) == [("three", "a")]
    data = for_training(TrainingData(rows, FILES, validation=validation), print)
    assert data.validation == [row("two", "reports")]


def test_a_model_that_chose_the_default_agent_found_no_other():
    rules = RuleSet(default_agent="misc")
    assert trained([row("hm", "general", by_model=True)], rules=rules) == [("hm", "out_of_scope")]


def test_only_peoples_labels_measure_a_model(tmp_path):
    guess = {"text": "one", "agent": "a", "labelled_by": "model"}
    with pytest.raises(InputError, match="every row is model-labelled"):
        read_labelled([write_rows(tmp_path / "a.jsonl", [guess])], print)
    write_rows(tmp_path / "b.jsonl", [{"text": "two", "agent": "a"}])
    warnings = []
    assert [one.text for one in read_labelled([tmp_path], warnings.append)] == ["two"]
    assert "one row that a model labelled" in warnings[0]


def test_prepare_keeps_model_labelled_rows_and_the_sample(tmp_path):
    lines = [
        {"text": "one", "agent": "a", "labelled_by": "model"},
        {"text": "two", "agent": "a", "sample": "random"},
    ]
    source, out = write_rows(tmp_path / "a.jsonl", lines), tmp_path / "b.jsonl"
    CliRunner().invoke(app, ["prepare", "--logs", str(source), "--out", str(out)])
    assert out.read_text() == source.read_text()


def test_a_correction_under_an_old_name_agrees_with_the_new_one():
    rows = [row("sum up", "reports"), row("sum up", "weekly", 1)]
    assert trained(rows) == [("sum up", "reports")] * 2
    follow_up = TrainingData([row("yes", "weekly", current_agent="weekly")], FILES)
    assert for_training(follow_up, print).rows[0].current_agent == "reports"


def test_rows_of_a_split_agent_yield_to_any_new_label():
    rows = [row("book", "office"), row("post", "office", 1), row("desk", "office")]
    rows += [row("post", "rooms", by_model=True), row("desk", "rooms", 2)]
    assert trained(rows) == [("post", "rooms"), ("desk", "rooms")]
    # It was wrong before the split, and it is no less wrong after it.
    assert trained([row("book", "fax"), row("book", "office", 1)]) == []


def test_the_bundles_agents_carry_their_changes():
    data = TrainingData([row("send", "fax")], FILES, RuleSet(default_agent="misc"))
    agents = agents_of(data)
    assert [(one.name, one.rows, one.aliases, one.replaces, one.enabled) for one in agents] == [
        ("fax", 1, (), (), False),
        ("reports", 0, ("weekly",), (), True),
        ("rooms", 0, (), ("office",), True),
    ]
    assert [one.aliases for one in other_agents_of(data, agents)] == [("misc",)]


def test_an_agent_that_only_asks_back_is_no_class_and_needs_no_rows(tmp_path):
    rule = "{name: ask, agent: misc, match: [{field: $reason, equals: ambiguous}]}"
    (tmp_path / "rules.yaml").write_text(f"rules: [{rule}]")
    rules, rows = load_rules(tmp_path / "rules.yaml"), [row("send", "fax")]
    assert "general" not in [one.name for one in agents_of(TrainingData(rows, FILES, rules))]
    assert "general" in [one.name for one in agents_of(TrainingData(rows, FILES))]
    assert not any(
        "general" in one for one in find_problems(Log(rows, [], {}), FILES, rules, Counter())
    )


def test_check_shows_a_key_that_no_capability_file_has(tmp_path):
    (tmp_path / "agents.yaml").write_text("name: hr\nparent: office\nenabled: false\n")
    found = json.loads(check("--agents", tmp_path / "agents.yaml", "--json").stdout)
    (warning,) = found["warnings"]
    assert "line 2" in warning
    assert '"parent"' in warning
    assert found["disabled"] == ["hr"]


@pytest.mark.parametrize(
    ("labels", "described", "meant"),
    [
        ([], ["star_repository", "unstar_repository"], []),
        (["star_repository"] * 9 + ["unstar_repository"], ["unstar_repository"], []),
        (["get-user"] * 9, ["get-user", "get_user"], []),
        (["light_on"] * 9 + ["light_of"] * 9, [], []),
        (["hr_agnet"] * 9, ["hr_agent"], ["hr_agent"]),
        (["HR Agent"] * 9 + ["hr_agent"], ["hr_agent"], ["hr_agent"]),
    ],
)
def test_a_name_with_a_file_is_no_typo(labels, described, meant):
    log = Log([row(f"ask {n}", label) for n, label in enumerate(labels)], [], {})
    problems = find_problems(log, list(map(Capability, described)), RuleSet(), Counter())
    assert [one.split('"')[-2] for one in problems if "Did you mean" in one] == meant


def test_check_shows_how_the_agents_have_changed(tmp_path):
    labels = ["weekly", "weekly", "reports", "office", "office", "fax", "wekly"]
    lines = [{"text": f"ask {n}", "agent": label} for n, label in enumerate(labels)]
    lines.append({"text": "ask 3", "agent": "mail", "labelled_by": "model"})
    logs = write_rows(tmp_path / "log.jsonl", lines)
    before = logs.read_bytes()
    (tmp_path / "agents.yaml").write_text(AGENTS)
    rules = [
        {"name": agent, "agent": agent, "match": [{"field": "text", "word": "x"}]}
        for agent in ("summary", "office", "fax")
    ]
    (tmp_path / "rules.yaml").write_text(json.dumps({"rules": rules}))
    files = "--logs", logs, "--agents", tmp_path / "agents.yaml", "--rules", tmp_path / "rules.yaml"
    found = json.loads(check(*files, "--json").stdout)
    assert (found["rows"], found["skipped"], found["model_labelled"]) == (6, 2, 1)
    assert found["agents"] == {"fax": 1, "mail": 1, "reports": 3, "wekly": 1}
    assert found["aliases"] == {"weekly": {"agent": "reports", "rows": 2}}
    assert found["split"] == {
        "office": {"successors": ["rooms", "mail"], "waiting": 1, "relabelled": 1}
    }
    assert found["disabled"] == ["fax"]
    assert found["label_sources"] == {
        'the column "agent"': 7,
        'the column "agent", model-labelled': 1,
    }
    warnings = "\n".join(found["warnings"])
    assert 'line 5: "office" was split into rooms, mail. Left out one row' in warnings
    assert 'Did you mean "weekly"?' in warnings
    assert [line.split('"')[1] for line in found["warnings"] if "Rule" in line] == ["office", "fax"]
    shown = check(*files).stdout
    for expected in ("2 labelled weekly", "1 to relabel, 1 done", "disabled", "router import"):
        assert expected in shown
    assert logs.read_bytes() == before


def test_check_on_unlabelled_logs_names_commands_for_those_files(tmp_path):
    logs = write_rows(tmp_path / "my log.jsonl", [{"said": "one"}, {"said": "two"}])
    (tmp_path / "agents.yaml").write_text(AGENTS)
    read = ["--logs", str(logs), "--field", "text=said"]
    shown = check(*read, "--agents", tmp_path / "agents.yaml").stdout
    commands = [shlex.split(line)[1:] for line in shown.splitlines() if "  reach-router" in line]
    assert [command[0] for command in commands] == ["train", "import", "serve", "label"]
    assert "--logs" not in commands[0]
    assert commands[1][2:6] == commands[3][1:5] == read
    assert "description:" in check(*read).stdout
    labelled = write_rows(tmp_path / "done.jsonl", [{"text": "one", "agent": "a"}])
    assert "reach-router" not in check("--logs", labelled).stdout
