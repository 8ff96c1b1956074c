"""Shapes are those of each tool's documentation or SDK. MLflow's traces are made by MLflow."""

import csv
import json

import mlflow
import pytest

from router_model import InputError
from router_model.agents.capabilities import load_capabilities
from training.data.rows import read_log, read_requests


def saved(folder, name, content):
    file = folder / name
    if isinstance(content, str):
        file.write_text(content, encoding="utf-8")
    elif name.endswith(".csv"):
        with file.open("w", newline="", encoding="utf-8") as stream:
            writer = csv.DictWriter(stream, dict.fromkeys(key for row in content for key in row))
            writer.writeheader()
            for row in content:
                writer.writerow(
                    {k: json.dumps(v) if isinstance(v, dict | list) else v for k, v in row.items()}
                )
    else:
        values = content if name.endswith(".jsonl") else [content]
        file.write_text("".join(json.dumps(value) + "\n" for value in values))
    return file


def read(file, *fields):
    return [(row.text, row.agent, row.session_id) for row in read_log([file], print, fields).rows]


CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "订酒店"}]
LANGFUSE = [
    {"id": "1", "input": "refund me", "metadata": {"agent": "billing"}, "sessionId": "s1"},
    {"id": "2", "input": json.dumps({"messages": CHAT}), "tags": ["prod", "agent:travel"]},
    {"id": "3", "input": {"args": [], "kwargs": {"query": "rain?"}}, "output": {"agent": "sky"}},
    {
        "id": "4",
        "input": "[draft] tax",
        "metadata": {"agent": "x"},
        "scores": [{"name": "agent", "stringValue": "tax"}],
    },
    {"id": "5", "input": "inner prompt", "metadata": {"agent": "x"}, "parentObservationId": "1"},
    {"id": "6", "input": "guessed", "output": {"agent": "x", "decision_id": "d-1"}},
]
HUMAN = {
    "lc": 1,
    "id": ["langchain", "schema", "messages", "HumanMessage"],
    "kwargs": {"content": "订酒店"},
}
RUN = {"run_type": "chain", "session_id": "the-project", "events": [{"name": "start"}]}
LANGSMITH = [
    RUN
    | {
        "inputs": {"question": "refund me"},
        "extra": {"metadata": {"agent": "billing", "thread_id": "s1"}},
    },
    RUN | {"inputs": {"messages": [[HUMAN]]}, "outputs": {"route": "travel"}},
    RUN | {"inputs": {"messages": [["user", "rain?"]]}, "outputs": {"agent": "sky"}},
    RUN | {"inputs": {"anything": "[draft] tax"}, "tags": ["agent=tax"], "parent_run_id": None},
    RUN | {"inputs": {"input": "inner"}, "outputs": {"agent": "x"}, "parent_run_id": "1"},
]
EXPECTED = [
    ("refund me", "billing", "s1"),
    ("订酒店", "travel", ""),
    ("rain?", "sky", ""),
    ("[draft] tax", "tax", ""),
]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.csv"])
@pytest.mark.parametrize("traces", [LANGFUSE, LANGSMITH], ids=["langfuse", "langsmith"])
def test_traces(tmp_path, traces, name):
    file = saved(tmp_path, name, traces)
    assert read(file) == EXPECTED
    assert not any("inner" in row.text for row in read_requests(file, print))


@pytest.mark.parametrize(
    "download",
    [
        {"data": LANGFUSE[:1], "meta": {"page": 1}},
        {"trace": LANGFUSE[0], "observations": LANGFUSE[4:]},
        {"traces": LANGFUSE[:1], "comments": [{"content": "hm"}]},
    ],
)
def test_langfuse_downloads(tmp_path, download):
    assert read(saved(tmp_path, "a.json", download)) == EXPECTED[:1]


def test_mlflow_traces(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mlflow.set_tracking_uri(f"sqlite:///{tmp_path / 'mlflow.db'}")
    mlflow.set_experiment("traced")

    @mlflow.trace
    def handle(query, retries):
        mlflow.trace(lambda prompt: None)("inner")
        mlflow.update_current_trace(metadata={"mlflow.trace.session": "s1"})
        return {"agent": "the application's choice"}

    handle("退款", 3)
    mlflow.flush_trace_async_logging()
    trace_id = mlflow.get_last_active_trace_id()
    mlflow.log_expectation(trace_id=trace_id, name="agent", value="billing")
    saved(tmp_path, "a.json", mlflow.get_trace(trace_id).to_json())
    mlflow.search_traces().to_csv(tmp_path / "a.csv")
    mlflow.search_traces().drop(columns="trace").to_json(
        tmp_path / "a.jsonl", orient="records", lines=True
    )
    for name in ("a.json", "a.csv", "a.jsonl"):
        assert read(tmp_path / name) == [("退款", "billing", "s1")]


def test_rasa_beside_its_stories(tmp_path):
    saved(tmp_path, "stories.yml", "stories:\n- story: a\n  steps:\n  - intent: travel\n")
    saved(
        tmp_path,
        "nlu.yml",
        """version: "3.1"
nlu:
- intent: travel
  examples: |
    - fly to [Oslo](city) on [周五]{"entity": "day", "value": "5"}
    - a [window][{"entity": "seat"}, {"entity": "wish"}] seat [please]
- synonym: Oslo
  examples: |
    - Christiania
- intent: out_of_scope
  examples:
  - text: |
      boil an egg
    metadata: {sentiment: neutral}
""",
    )
    assert [row[:2] for row in read(tmp_path)] == [
        ("fly to Oslo on 周五", "travel"),
        ("a window seat [please]", "travel"),
        ("boil an egg", "out_of_scope"),
    ]


def annotation(number, *choices, cancelled=False):
    result = [{"from_name": "topic", "type": "choices", "value": {"choices": choices}}]
    return {"id": number, "result": result, "was_cancelled": cancelled}


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_label_studio_tasks(tmp_path, name):
    tasks = [
        {
            "data": {"text": "kept"},
            "annotations": [
                annotation(9, "a"),
                annotation(10, "b"),
                annotation(11, "c", cancelled=True),
            ],
        },
        {"data": {"text": "skipped"}, "annotations": [annotation(1, "a", cancelled=True)]},
        {"data": {"text": "two"}, "annotations": [annotation(2, "a", "b")]},
        {"data": {"text": "guessed"}, "annotations": [], "predictions": [annotation(3, "a")]},
    ]
    log = read_log([saved(tmp_path, name, tasks)], print)
    assert [(row.text, row.agent) for row in log.rows] == [("kept", "b")]
    assert [skip.reason for skip in log.skipped] == [
        "only cancelled annotations",
        "several labels",
        "no label",
    ]


@pytest.mark.parametrize("name", ["a.json", "a.csv"])
def test_label_studio_flat_exports(tmp_path, name):
    rows = [
        {"id": task, "annotation_id": number, "annotator": 1, "text": "refund", "topic": topic}
        for task, number, topic in [(1, 10, "b"), (1, 9, "a"), (2, 3, {"choices": ["a", "b"]})]
    ]
    assert read(saved(tmp_path, name, rows)) == [("refund", "b", "")]
    file = saved(tmp_path, name, [row | {"mood": "calm"} for row in rows])
    with pytest.raises(InputError, match="--field agent=topic"):
        read(file)
    assert read(file, "agent=topic") == [("refund", "b", "")]


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_fields_by_path(tmp_path, name):
    rows = [
        {
            "Event": {"turns": [{"said": "hi"}, {"said": "退款"}], "x.y": '{"team": "billing"}'},
            "label": "no",
        }
    ]
    fields = ("text=event.turns.-1.said", "agent=Event.x.y.team")
    assert read(saved(tmp_path, name, rows), *fields) == [("退款", "billing", "")]
    with pytest.raises(InputError, match='Did you mean "text"'):
        read(tmp_path / name, "txt=a")


ROUTES = {"routes": [{"name": "billing", "utterances": ["refund me"], "description": None}]}


@pytest.mark.parametrize("name", ["a.json", "a.yaml"])
def test_semantic_router_routes_as_logs_or_agents(tmp_path, name):
    file = saved(tmp_path, name, ROUTES)
    assert read(file) == [("refund me", "billing", "")]
    assert [(capability.name, capability.examples) for capability in load_capabilities(file)] == [
        ("billing", ("refund me",))
    ]


@pytest.mark.parametrize(
    "address", [{"url": "http://a"}, {"supportedInterfaces": [{"url": "http://a"}]}]
)
def test_an_a2a_card(tmp_path, address):
    skill = {
        "id": "1",
        "name": "Book",
        "description": "Books rooms.",
        "tags": ["hotel", "inn"],
        "examples": ["订酒店"],
    }
    card = {"name": "Trips", "description": "Plans trips.", "skills": [skill]} | address
    (agent,) = load_capabilities(saved(tmp_path, "agent-card.json", card), pytest.fail)
    assert (agent.name, agent.good_at, agent.scenarios, agent.examples) == (
        "Trips",
        ("Book: Books rooms.",),
        ("hotel, inn",),
        ("订酒店",),
    )


def test_pages_of_mcp_tools(tmp_path):
    pages = [
        {
            "jsonrpc": "2.0",
            "id": 1,
            "result": {"tools": [{"name": "a", "description": "A."}], "nextCursor": "2"},
        },
        {"jsonrpc": "2.0", "id": 2, "result": {"tools": [{"name": "b", "inputSchema": {}}]}},
    ]
    for name in ("a.json", "a.jsonl"):
        assert [
            capability.name
            for capability in load_capabilities(saved(tmp_path, name, pages), pytest.fail)
        ] == [
            "a",
            "b",
        ]
    warnings = []
    load_capabilities(saved(tmp_path, "a.json", pages[0]), warnings.append)
    assert "further pages" in warnings[0]
    (server,) = load_capabilities(
        saved(tmp_path, "a.json", {"name": "server"} | pages[0]["result"])
    )
    assert (server.name, server.good_at) == ("server", ("a: A.",))


@pytest.mark.parametrize(
    "content",
    [
        {"utterances": [{"text": "a", "agent": "b"}]},
        {"annotations": [{"text": "a", "agent": "b"}]},
        [{"query": "a", "agent": "b", "spans": [], "data": {"x": "y"}, "annotations": []}],
        [
            {"input": text, "agent": agent, "category": "c", "output": "d"}
            for text, agent in ("ab", ("e", ""))
        ],
    ],
)
def test_plain_logs_that_resemble_an_export_are_read_as_they_are(tmp_path, content):
    assert read(saved(tmp_path, "a.json", content)) == [("a", "b", "")]
