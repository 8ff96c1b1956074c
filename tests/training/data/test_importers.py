"""Shapes are those of each tool's documentation or SDK."""

import json

import pytest

from router_model import InputError
from router_model.agents.capabilities import load_capabilities
from tests.support.exports import saved
from training.data.readers.records import ReadOptions
from training.data.rows import read_log, read_requests


def read(file, *fields):
    return [
        (row.text, row.agent, row.session_id)
        for row in read_log([file], print, ReadOptions(fields)).rows
    ]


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


def flat(*rows):
    """Label Studio's CSV, which sorts its columns."""
    own = ({"id": n, "annotation_id": n, "annotator": 1, "text": f"ask {n}"} for n in range(1, 9))
    return [dict(sorted((fields | row).items())) for fields, row in zip(own, rows, strict=False)]


TAXONOMY = [{"taxonomy": [["money", "billing"]]}]


@pytest.mark.parametrize(
    "rows",
    [
        flat({"topic": TAXONOMY}),
        flat({"category": "faq", "topic": TAXONOMY}),
        flat({"category": "faq", "intent": "billing"}),
        [dict(reversed(*map(dict.items, flat({"category": "faq", "topic": TAXONOMY}))))],
        flat({"label": "hr", "topic": "billing"}, {"label": "hr", "annotation_id": ""}),
    ],
)
def test_label_studios_annotation_is_told_from_imported_data(tmp_path, rows):
    log = read_log([saved(tmp_path, "a.csv", rows)], pytest.fail)
    assert [row.agent for row in log.rows] == ["billing"]
    assert all(source.startswith("the Label Studio annotation") for source in log.sources)


@pytest.mark.parametrize("imported", ["category", "label"])
def test_label_studios_imported_labels_never_win(tmp_path, imported):
    rows = flat({imported: "a", "topic": "b"}, {imported: "a", "topic": "a"})
    with pytest.raises(InputError, match=f"any of {imported}, topic"):
        read(saved(tmp_path, "a.csv", rows))
    assert [row[1] for row in read(tmp_path / "a.csv", "agent=topic")] == ["b", "a"]
    data = {"text": "one", imported: "a"}
    least = data | {"id": 1, "topic": "b", "annotator": 1, "annotation_id": 1}
    for task in (least, {"data": data, "annotations": [annotation(1, "b")]}):
        assert read(saved(tmp_path, "a.json", [task])) == [("one", "b", "")]


UTTERANCES = [
    {"text": "refund me", "intent": "billing", "entities": []},
    {"text": "boil an egg", "intent": "None", "entities": []},
]
RASA = [UTTERANCES[0], UTTERANCES[1] | {"intent": "out_of_scope/other"}]


@pytest.mark.parametrize(
    "export",
    [
        {"luis_schema_version": "7.0.0", "name": "app", "intents": [], "utterances": UTTERANCES},
        {"projectFileVersion": "2023-04-01", "metadata": {}, "assets": {"utterances": UTTERANCES}},
        UTTERANCES,
        {"rasa_nlu_data": {"common_examples": RASA}},
        {"nlu": [{"intent": one["intent"], "examples": f"- {one['text']}"} for one in RASA]},
    ],
    ids=["luis", "clu", "utterances", "rasa-json", "rasa-yaml"],
)
def test_each_tools_name_for_no_intent_is_out_of_scope(tmp_path, export):
    file = saved(tmp_path, "a.yaml" if "nlu" in export else "a.json", export)
    assert read(file) == [("refund me", "billing", ""), ("boil an egg", "out_of_scope", "")]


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
