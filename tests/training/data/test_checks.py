"""What `check` and `train` say of logs, and how they read context, callers' labels and ids."""

import json
import random

import pytest

from router_model import InputError
from tests.support.exports import saved
from tests.support.processes import run
from tests.training.data.test_splits import sentence
from training.data.checks import MAX_AGENTS
from training.data.inputs import agents_of, read_training_data
from training.data.readers.records import ReadOptions
from training.data.rows import read_log


def lines(count=60, agents="abc"):
    return [{"text": sentence(n), "agent": agents[n % len(agents)]} for n in range(count)]


def read(folder, rows, *context, name="log.jsonl", by_model=False):
    warnings, options = [], ReadOptions((), by_model, context)
    data, _ = read_training_data([saved(folder, name, rows)], None, None, warnings.append, options)
    return data, warnings


def test_an_agent_with_few_different_requests_is_named(tmp_path):
    templates = ("ship {} to the {} depot", "where is the parcel of {} for {} now")
    rows = [
        {"text": templates[n % 2].format(sentence(n, 1), sentence(n % 7, 2)), "agent": "post"}
        for n in range(130)
    ]
    file = saved(tmp_path, "log.jsonl", lines() + rows)
    found = json.loads(run("check", "--logs", file, "--json", cwd=tmp_path).stdout)
    assert found["different_requests"] == {"a": 20, "b": 20, "c": 20, "post": 2}
    (warning,) = found["warnings"]
    assert '"post" has 130 rows, but only 2 different requests' in warning


@pytest.mark.parametrize("label", ["other", "Others", "MISC", "其他", "其它意图", "unknown_intent"])
def test_a_label_for_what_is_left_suggests_out_of_scope(tmp_path, label):
    _, (warning,) = read(tmp_path, lines(agents=["other_benefits", "无线网", label]))
    assert f'"{label}"' in warning
    assert '"out_of_scope"' in warning


def two_tenants(nested=False):
    """Ten of the requests go to another agent at the second tenant."""
    rng, rows = random.Random(0), []
    for tenant in ("Bank", "保险"):
        for n, line in enumerate(lines()):
            agent = "d" if n < 10 and tenant != "Bank" else line["agent"]
            fields = {"tenant": tenant, "device": rng.choice("xy"), "queue": f"{agent} desk"}
            fields["ticket"] = f"T{len(rows)}"
            rows.append(
                line | {"agent": agent} | ({"context": {"at": fields}} if nested else fields)
            )
    return rows


@pytest.mark.parametrize(
    ("name", "field"), [("log.csv", "tenant"), ("log.jsonl", "tenant"), ("log.jsonl", "at.tenant")]
)
def test_a_field_that_explains_two_labels_is_named_and_then_ends_the_conflict(
    tmp_path, name, field
):
    rows = two_tenants(nested="." in field)
    _, (warning,) = read(tmp_path, rows, name=name)
    assert warning.endswith(f"--context {field}.")
    data, warnings = read(tmp_path, rows, field, name=name)
    assert not warnings
    assert data.context_fields == (field,)
    assert {row.context_values for row in data.rows} == {((field, "bank"),), ((field, "保险"),)}
    (tmp_path / "prepared.jsonl").write_text("\n".join(row.to_json() for row in data.rows))
    again = read_log(
        [tmp_path / "prepared.jsonl"], print, ReadOptions(context_fields=(field,))
    ).rows
    assert [row.key for row in again] == [row.key for row in data.rows]


def test_a_field_that_only_happens_to_differ_explains_nothing(tmp_path):
    rows = [row | {"tenant": "", "queue": ""} for row in two_tenants()]
    _, warnings = read(tmp_path, rows)
    assert len(warnings) == 10
    assert all(warning.endswith("Keep one label.") for warning in warnings)


@pytest.mark.parametrize(("field", "fault"), [("ticket", "nearly unique"), ("queue", "label away")])
def test_an_unfit_field_is_named(tmp_path, field, fault):
    _, (warning,) = read(tmp_path, two_tenants(), "tenant", field)
    assert warning.startswith(f'"{field}"')
    assert fault in warning


def test_a_field_that_no_row_has_is_refused(tmp_path):
    with pytest.raises(InputError, match=r'"tenent".*tenant'):
        read(tmp_path, two_tenants(), "tenent")


def test_a_column_is_found_however_its_header_is_typed(tmp_path):
    rows = [line | {"Sales Channel": n % 2} for n, line in enumerate(lines())]
    data, _ = read(tmp_path, rows, "sales channel", name="log.csv")
    assert data.rows[0].context_values == (("sales channel", "0"),)
    assert data.rows[1].request().context == {"sales channel": "1"}


@pytest.mark.parametrize("others", [{}, {"labelled_by": "caller"}])
def test_a_caller_can_add_no_agents(tmp_path, others):
    invented = [
        {"text": f"ask {n}", "agent": f"x{n}", "labelled_by": "caller"}
        for n in range(MAX_AGENTS + 100)
    ]
    honest = {"text": "one more", "agent": "a", "labelled_by": "caller"}
    data, (warning,) = read(tmp_path, [*(line | others for line in lines()), *invented, honest])
    assert [(agent.name, agent.rows) for agent in agents_of(data)] == [
        ("a", 21),
        ("b", 20),
        ("c", 20),
    ]
    assert "2,100 rows with a caller's label" in warning
    assert json.loads(data.rows[-1].to_json()) == honest


@pytest.mark.parametrize("name", ["log.jsonl", "log.csv"])
def test_the_present_routers_choices_are_model_labels_and_the_incumbent(tmp_path, name):
    blank = dict.fromkeys(("feedback_at", "incumbent", "user_id"), "")
    rows = [
        blank | {"query": "one", "route": "a", "id": 17, "user_id": "ann"},
        blank | {"query": "two", "route": "b", "id": "r-2", "feedback_at": "2026-03-01"},
        blank | {"query": "three", "route": "b", "id": "007", "incumbent": "a"},
    ]
    data, _ = read(tmp_path, rows, name=name, by_model=True)
    assert [(row.by_model, row.incumbent, row.user_id, row.id) for row in data.rows] == [
        (True, "a", "ann", 17 if name.endswith("jsonl") else "17"),
        (False, None, None, "r-2"),
        (True, "a", None, "007"),
    ]


def test_check_names_the_encoding_of_english_with_a_little_chinese(tmp_path):
    rows = [f"{line['text']},{line['agent']}" for line in lines(300)]
    rows[170] = "reset my password,网管"
    (tmp_path / "log.csv").write_bytes("\n".join(["text,agent", *rows]).encode("gbk"))
    shown = run("check", "--logs", "log.csv", cwd=tmp_path).stdout
    assert "was read as GBK" in shown
    assert "网管" in shown


@pytest.mark.parametrize("name", ["log.json", "log.csv"])
@pytest.mark.parametrize("wrap", [str, lambda text: {"text": text}])
def test_a_list_of_utterances_gives_a_row_for_each(tmp_path, name, wrap):
    texts = {"a": ["one", "two"], "b": ["三"]}
    rows = [{"intent": key, "utterances": list(map(wrap, own))} for key, own in texts.items()]
    log = read_log([saved(tmp_path, name, rows)], pytest.fail, ReadOptions(["text=utterances"]))
    assert [(row.text, row.agent) for row in log.rows] == [("one", "a"), ("two", "a"), ("三", "b")]


def test_a_misspelt_key_and_a_rule_that_cannot_match_are_named(tmp_path):
    agents = saved(tmp_path, "agents.yaml", "name: a\nenable: false\n")
    rule = "{name: r, agent: a, match: [{field: context.page, equals: x}]}"
    rules, warnings = saved(tmp_path, "rules.yaml", f"rules: [{rule}]"), []
    read_training_data([], agents, rules, warnings.append)
    assert len(warnings) == 2
    assert '"enable"' in warnings[0]
    assert "context.page" in warnings[1]
