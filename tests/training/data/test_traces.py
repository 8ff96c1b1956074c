"""Shapes are those of each tool's own exports. MLflow, LangSmith and OpenTelemetry make theirs."""

import json
from uuid import uuid4

import mlflow
import pytest
from google.protobuf.json_format import MessageToDict
from langsmith.schemas import Run
from langsmith.types.run import FeedbackStats
from mlflow.entities import AssessmentSource
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.support.exports import saved
from training.data.readers.records import ReadOptions
from training.data.rows import read_log, stream_rows

ASK = "订酒店"
SYSTEM = {"role": "system", "content": "Be brief."}
USER = {"role": "user", "content": ASK}
GEMINI = {"role": "user", "parts": [{"text": ASK}]}
PARTS = [
    {"role": "system", "parts": [{"type": "text", "content": "Be brief."}]},
    {"role": "user", "parts": [{"type": "text", "content": ASK}]},
]
BODIES = {
    "chat": {"model": "m", "temperature": 0.5, "messages": [SYSTEM, USER]},
    "responses": {"input": [USER, {"type": "function_call"}], "text": {"verbosity": "low"}},
    "anthropic": {"top_k": 5, "messages": [USER, {"role": "user", "content": [{"type": "image"}]}]},
    "gemini": {"contents": [GEMINI]},
    "adk": {"appName": "a", "newMessage": GEMINI},
    "adk-python": {"user_id": "u", "new_message": GEMINI, "run_config": {}},
    "a2a": {"message": {"role": "user", "parts": [{"kind": "text", "text": ASK}]}},
    "opentelemetry": {"gen_ai.input.messages": json.dumps(PARTS)},
    "langchain": {"messages": [{"type": "human", "content": ASK}]},
}
INPUTS = BODIES | {
    "text": ASK,
    "parts": PARTS,
    "gemini-text": {"model": "m", "contents": ASK},
    "vercel": {"prompt": ASK},
    "arguments": {"args": [ASK], "kwargs": {}},
    "encoded-inside": {"input": json.dumps({"question": ASK}), "retries": 3},
}


def twice(value):
    return json.dumps(json.dumps(value))


def found(file, *fields):
    """Each row's label and whether it is a person's, or else why it was skipped."""
    log = read_log([file], print, ReadOptions(fields))
    rows = [(row.agent, "model" if row.by_model else "person") for row in log.rows]
    return rows + [skip.reason for skip in log.skipped]


def texts(file, *fields):
    return [row.text for row in stream_rows([file], print, ReadOptions(fields))]


@pytest.mark.parametrize("given", INPUTS.values(), ids=INPUTS)
def test_a_langfuse_download_gives_the_users_words(tmp_path, given):
    download = {"trace": {"input": twice(given), "metadata": "{}"}, "observations": []}
    assert texts(saved(tmp_path, "a.json", download)) == [ASK]


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_a_row_may_be_a_request_body_or_hold_one(tmp_path, body):
    assert texts(saved(tmp_path, "a.jsonl", [body, {"body": body, "id": 1}])) == [ASK] * 2
    for name in ("b.jsonl", "b.csv"):
        rows = read_log(
            [saved(tmp_path, name, [{"request": body, "agent": "a"}])], pytest.fail
        ).rows
        assert [(row.text, row.agent, row.by_model) for row in rows] == [(ASK, "a", False)]


@pytest.mark.parametrize(
    "given",
    [
        {"ticket": "T-1", "page": 2},
        {"user_id": "u-17"},
        [SYSTEM],
        {"input": [{"type": "function_call_output"}], "text": {"verbosity": "low"}},
        json.dumps({"messages": [USER]})[:30],  # cut short by the tracer
    ],
)
def test_data_with_no_request_in_it_is_skipped_by_name(tmp_path, given):
    file = saved(tmp_path, "a.json", [{"input": twice(given), "tags": ["agent:a"]}])
    (reason,) = found(file)
    assert reason.startswith("data but no request")
    assert texts(file) == []


def test_a_path_finds_what_was_skipped(tmp_path):
    trace = {"input": twice({"said": ASK, "page": 2}), "metadata": {"agent": "a"}}
    file = saved(tmp_path, "a.json", [trace])
    assert texts(file, "text=input.said") == [ASK]
    assert found(file, "text=input.said") == [("a", "model")]
    assert found(file, "text=input.said", "agent=metadata.agent") == [("a", "person")]


def test_json_that_a_person_pasted_stays_with_a_warning(tmp_path):
    pasted, warnings = '{"query": "select 1"}', []
    file = saved(tmp_path, "a.csv", [{"text": pasted, "agent": "a"}])
    assert [row.text for row in read_log([file], warnings.append).rows] == [pasted]
    assert '"text" is JSON' in warnings[0]


def observation(second, given, parent="root", trace="t1"):
    start = f"2026-03-01T09:00:0{second}.000Z"
    return {"traceId": trace, "parentObservationId": parent, "startTime": start, "input": given}


def score(label, source="ANNOTATION", day=1, name="agent", **more):
    kind = {"dataType": "CATEGORICAL", "stringValue": label, "value": 0, "traceId": "t1"}
    return {"name": name, "source": source, "timestamp": f"2026-03-0{day}T09:00:00Z"} | kind | more


OBSERVATIONS = [
    observation(3, json.dumps([{"role": "user", "content": "Sum this up"}])),
    observation(2, json.dumps([SYSTEM, USER])),
    observation(1, '{"city": "Tokyo"}'),
    observation(0, None, parent=None),
]


def test_a_trace_with_no_input_has_it_in_its_first_call_to_a_model(tmp_path):
    inside = [one | {"input": None} for one in OBSERVATIONS]
    trace = {"input": None, "tags": [], "observations": inside}
    assert texts(saved(tmp_path, "a.json", {"trace": trace, "observations": OBSERVATIONS})) == [ASK]


@pytest.mark.parametrize("scores", [[], [score("travel")]])
def test_a_download_of_observations_and_scores(tmp_path, scores):
    other = observation(4, '"rain?"', parent=None, trace="t2")
    file = saved(tmp_path, "a.json", {"observations": [*OBSERVATIONS, other], "scores": scores})
    rows = [(row.text, row.agent) for row in stream_rows([file], print)]
    assert rows == [(ASK, "travel" if scores else ""), ("rain?", "")]


WRONG = "a label that a person marked as wrong"


@pytest.mark.parametrize("name", ["a.json", "a.csv"])
@pytest.mark.parametrize(
    ("noted", "label"),
    [
        ({}, ("guess", "model")),
        ({"scores": [score("new", day=2), score("old"), score("x", "EVAL", 3)]}, ("new", "person")),
        ({"scores": [score("judge", "EVAL")]}, ("judge", "model")),
        ({"scores": [score("a", name="Expected agent"), score("b", day=2)]}, ("a", "person")),
        ({"scores": [score("rude", name="tone")]}, ("guess", "model")),
        ({"scores": [score(None, dataType="NUMERIC", value=4)]}, ("guess", "model")),
        ({"scores": [score("False", name="correct_agent", dataType="BOOLEAN")]}, WRONG),
        (
            {"metadata": {"route": "/api/chat"}, "tags": ["route:tag"], "output": ""},
            ("tag", "model"),
        ),
        ({"metadata": {"route": "POST /api/chat"}, "output": "Hello"}, "no label"),
        ({"metadata": {"category": "faq"}}, ("guess", "model")),
        ({"expectedOutput": {"agent": "a"}}, ("a", "person")),
        ({"agent": ["a", "a"]}, ("a", "person")),
        ({"agent": ["a", "b"]}, "several labels"),
    ],
)
def test_whose_label_a_langfuse_trace_has(tmp_path, name, noted, label):
    trace = {"input": ASK, "output": twice({"agent": "guess"})} | noted
    assert found(saved(tmp_path, name, [trace])) == [label]


@pytest.mark.parametrize(
    ("stats", "label"),
    [
        ({"values": {"a": 2, "b": 1}, "sources": ["app"]}, ("a", "person")),
        ({"values": {"a": 1}}, ("a", "person")),
        ({"values": {"a": 1}, "sources": [{"type": "model"}]}, ("a", "model")),
        ({"values": {"a": 1, "b": 1}}, "several labels"),
        ({"values": {}, "avg": 0, "sources": ["app"]}, WRONG),
        ({"values": {}, "avg": 1}, ("guess", "model")),
    ],
)
def test_langsmith_feedback(tmp_path, stats, label):
    run = Run(
        **dict.fromkeys(("id", "trace_id"), uuid4()),
        name="route",
        run_type="chain",
        start_time="2026-03-01T09:00:00",
        inputs={"question": ASK},
        outputs={"agent": "guess"},
        feedback_stats={"agent": FeedbackStats(**stats).model_dump()},
    )
    assert found(saved(tmp_path, "a.jsonl", run.model_dump_json())) == [label]


def test_mlflow_traces(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mlflow.set_tracking_uri(f"sqlite:///{tmp_path / 'mlflow.db'}")
    mlflow.set_experiment("traced")
    person, judge = AssessmentSource("HUMAN", "mei"), AssessmentSource("LLM_JUDGE", "large")

    @mlflow.trace
    def handle(query, retries):
        mlflow.trace(lambda prompt: None)("inner")
        mlflow.update_current_trace(metadata={"mlflow.trace.session": "s1"})
        return {"agent": "guess"}

    def traced(query):
        handle(query, 3)
        mlflow.flush_trace_async_logging()
        return {"trace_id": mlflow.get_last_active_trace_id()}

    traced("bare")
    mlflow.log_expectation(**traced("退款"), name="agent", value="billing")
    mlflow.log_expectation(**traced("expected"), name="expected_agent", value="billing")
    mlflow.log_expectation(**traced("whole"), name="expected_response", value={"agent": "billing"})
    mlflow.log_feedback(**traced("wrong"), name="agent", value=False, source=person)
    mlflow.log_feedback(**(trace := traced("feedback")), name="agent", value="hr", source=person)
    mlflow.log_feedback(**trace, name="agent", value="it", source=judge)
    first = mlflow.log_feedback(**(trace := traced("overruled")), name="agent", value="it")
    mlflow.override_feedback(**trace, assessment_id=first.assessment_id, value="hr", source=person)

    table = mlflow.search_traces()
    saved(tmp_path, "a.jsonl", "\n".join(mlflow.get_trace(one).to_json() for one in table.trace_id))
    table.to_csv("a.csv")
    table.drop(columns="trace").to_csv("b.csv")
    table.drop(columns="trace").to_json("b.jsonl", orient="records", lines=True)
    for name in ("a.jsonl", "a.csv", "b.jsonl", "b.csv"):
        warnings = []
        log = read_log([tmp_path / name], warnings.append)
        assert {row.text: (row.agent, row.by_model) for row in log.rows} == {
            "bare": ("guess", True),
            **dict.fromkeys(("退款", "expected", "whole"), ("billing", False)),
            **dict.fromkeys(("feedback", "overruled"), ("hr", False)),
        }
        assert {row.session_id for row in log.rows} == {"s1"}
        assert [skip.reason for skip in log.skipped] == [WRONG]
        assert log.sources == {
            'the MLflow output "agent", model-labelled': 1,
            'the MLflow expectation "agent"': 2,
            'the MLflow expectation "expected_agent"': 1,
            'the MLflow feedback "agent"': 2,
        }
        (warning,) = warnings
        assert 'one row comes from the MLflow output "agent", which a program wrote' in warning


def test_opentelemetry_spans(tmp_path):
    provider, exporter = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    span = provider.get_tracer("test").start_as_current_span

    def leaf(attributes):
        with span("leaf", attributes=attributes):
            pass

    with span("POST /chat", attributes={"agent": "travel", "team": "trips"}):
        leaf({"input.value": "a tool's argument"})
        leaf({"gen_ai.input.messages": json.dumps(PARTS), "gen_ai.conversation.id": "s1"})
        leaf({"gen_ai.input.messages": json.dumps([{"role": "user", "content": "Sum this up"}])})
    leaf({"input.value": "rain?", "session.id": "s2"})
    leaf({"http.route": "/healthz"})
    spans = exporter.get_finished_spans()
    batches = [MessageToDict(encode_spans(batch)) for batch in (spans[:2], spans[2:])]
    printed = "".join(one.to_json() + "\n" for one in spans)
    for file in (saved(tmp_path, "a.jsonl", batches), saved(tmp_path, "b.json", printed)):
        rows = [(row.text, row.session_id) for row in stream_rows([file], print)]
        assert rows == [(ASK, "s1"), ("rain?", "s2")]
        assert found(file)[:2] == [("travel", "model"), "no label"]
        assert found(file)[2].startswith("no request")
        assert found(file, "agent=attributes.team")[0] == ("trips", "person")


@pytest.mark.parametrize("name", ["a.json", "a.csv"])
def test_a_numeric_score_in_a_langfuse_table_names_no_agent(tmp_path, name):
    trace = {"input": ASK, "metadata": {"agent": "a"}}
    file = saved(tmp_path, name, [trace | {"route": marks} for marks in (None, [4], [0.8, 1])])
    assert found(file) == [("a", "model")] * 3


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_a_langfuse_table_of_observations_has_a_row_for_each_trace(tmp_path, name):
    rootless = observation(5, json.dumps([{"role": "user", "content": "rain?"}]), trace="t2")
    table = [one | {"agent": None, "userId": "ann"} for one in (*OBSERVATIONS, rootless)]
    table[0]["agent"] = ["travel"]
    rows = stream_rows([saved(tmp_path, name, table)], print)
    assert [(row.text, row.agent, row.user_id) for row in rows] == [
        (ASK, "travel", "ann"),
        ("rain?", "", "ann"),
    ]
