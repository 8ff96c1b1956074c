"""The traces and data sets of Langfuse, LangSmith and MLflow, in each form that they export."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from training.data.importers.nested import at_path, first_text, items, mapping, objects
from training.data.importers.traces import (
    RATING,
    Note,
    SpanInput,
    notes_in,
    step,
    tags_in,
    trace_record,
)
from training.data.readers import columns
from training.data.readers.records import Record, peek

_BESIDE_INPUT = {
    *("output", "metadata", "tags", "scores", "traceid", "trace_id"),
    *("expectedoutput", "expected_output"),
}


def from_langfuse(record: Record) -> list[Record] | None:
    values = record.values
    if "input" in values and values.keys() & _BESIDE_INPUT:
        is_step = first_text([values], "parent_observation_id") and not _observation(values).is_root
        return [step(record) if is_step else _langfuse_trace(record)]
    if "scores" in values and (observations := objects(values.get("observations"))):
        # Newer downloads have no trace, only its parts.
        traces = _by_trace(Record(record.place, one) for one in observations)
        only = {"traceid": next(iter(traces))} if len(traces) == 1 else {}
        scores = _by_trace(Record("", one | only) for one in objects(values["scores"]))
        return [
            _langfuse_trace(_joined(members, scores=[one.values for one in scores[trace_id]]))
            for trace_id, members in traces.items()
        ]
    return None


def from_langfuse_table(first: Record, records: Iterator[Record]) -> Iterator[Record]:
    """Return a record for each trace, without the columns that hold a numeric score."""
    if not ("input" in first.values and first.values.keys() & _BESIDE_INPUT):
        return records
    if {"traceid", "starttime"} <= {name.replace("_", "") for name in first.values}:
        records = map(_joined, _by_trace(records).values())
    for name in first.values.keys() & columns.LABEL:
        records = _without_marks(name, records)
    return records


def _without_marks(name: str, records: Iterator[Record]) -> Iterator[Record]:
    """A score's column holds lists. If they are of numbers, it rates the agent and names none."""
    filled, _, records = peek(lambda record: bool(record.values.get(name)), records)
    marks = items(filled.values[name]) if filled else []
    is_score = marks and all(isinstance(one, int) or RATING.fullmatch(str(one)) for one in marks)
    for record in records:
        if is_score:
            record.values.pop(name, None)
        yield record


def _by_trace(records: Iterable[Record]) -> defaultdict[str, list[Record]]:
    traces = defaultdict(list)
    for record in records:
        traces[first_text([record.values], "trace_id") or record.place].append(record)
    return traces


def _joined(members: list[Record], **known: Any) -> Record:
    """The first root stands for the trace. A score or a session may be on any observation."""
    members = sorted(members, key=lambda one: _observation(one.values).order)
    first, observations = members[0], [one.values for one in members]
    shared = (*columns.LABEL, *columns.SESSION, *columns.USER)
    values = {k: v for one in reversed(observations) for k, v in one.items() if v and k in shared}
    values |= {"scores": [score for one in observations for score in objects(one.get("scores"))]}
    values |= {"observations": observations, "isrootobservation": "true"} | known
    if not _observation(first.values).is_root:
        values["input"] = None
    trace_id = first_text([first.values], "trace_id")
    return Record(f"{first.place}, trace {trace_id}", first.values | values)


def _langfuse_trace(record: Record) -> Record:
    values = record.values
    observations = map(_observation, objects(values.get("observations")))
    expected = values.get("expectedoutput") or values.get("expected_output")
    notes = [
        *map(_langfuse_score, objects(values.get("scores"))),
        *notes_in("the Langfuse expected output", expected, by_person=True),
        *tags_in("the Langfuse tag", values.get("tags") or values.get("tracetags")),
        *notes_in("the Langfuse metadata", values.get("metadata")),
        *notes_in("the Langfuse output", values.get("output")),
    ]
    spans = [SpanInput(values["input"]), *observations]
    return trace_record(record, spans, notes, [values, mapping(values.get("metadata"))])


def _observation(observation: dict[str, Any]) -> SpanInput:
    return SpanInput.of(observation, observation.get("input"))


def _langfuse_score(score: dict[str, Any]) -> Note:
    """People annotate in Langfuse's pages. Other scores come from an evaluator or the API."""
    value = first_text([score], "string_value") or score.get("value")
    if first_text([score], "data_type") == "NUMERIC" and value is not None:
        value = value if "." in str(value) else f"{value}.0"  # a mark, and no agent's number
    by_person = score.get("source") == "ANNOTATION"
    source = "the Langfuse annotation" if by_person else "the Langfuse score"
    time = first_text([score], "updated_at", "timestamp") or ""
    return Note(source, str(score.get("name")), value, by_person, is_score=True, time=time)


def from_langsmith(record: Record) -> list[Record] | None:
    values = record.values
    if "inputs" not in values or columns.has_request(values):
        return None
    if values.get("parent_run_id") or "." in str(values.get("dotted_order") or ""):
        return [step(record)]
    metadata = mapping(values.get("metadata")) | mapping(at_path(values, "extra.metadata"))
    is_example = bool(values.get("dataset_id")) and "run_type" not in values
    outputs = "the LangSmith reference output" if is_example else "the LangSmith output"
    notes = [
        *(_langsmith_feedback(*entry) for entry in mapping(values.get("feedback_stats")).items()),
        *tags_in("the LangSmith tag", values.get("tags")),
        *notes_in("the LangSmith metadata", metadata),
        *notes_in(outputs, values.get("outputs"), by_person=is_example),
    ]
    # A run's own `session_id` is its project, which would put every row on one side of the split.
    sessions = [{"thread_id": values.get("thread_id")}, metadata]
    return [trace_record(record, [SpanInput(values["inputs"])], notes, sessions)]


def _langsmith_feedback(name: str, given: Any) -> Note:
    """Only the count of each value is kept, so the commonest stands, and a tie is a dispute."""
    stats = mapping(given)
    counts = stats["values"] if isinstance(stats.get("values"), dict) else {}
    votes = {label: float(count) for label, count in counts.items() if str(count).isdecimal()}
    most = max(votes.values(), default=0)
    value: Any = [label for label, count in votes.items() if count == most]
    if not value and (mean := stats.get("avg")) is not None:
        value = mean if "." in str(mean) else f"{mean}.0"
    # "app" is LangSmith's own pages. Older exports name no source, and `check` says so.
    sources = [mapping(one).get("type", one) for one in items(stats.get("sources"))]
    by_person = all(source == "app" for source in sources)
    kind = "feedback" if sources else "feedback of no named source"
    return Note(f"the LangSmith {kind}", name, value, by_person, is_score=True)


def from_mlflow(record: Record) -> list[Record] | None:
    data = record.values | mapping(record.values.get("data"))
    if "spans" not in data and "trace_metadata" not in data:
        return None
    info = record.values | mapping(record.values.get("info"))
    spans = objects(data.get("spans"))
    root = mapping(next((s.get("attributes") for s in spans if _mlflow_span(s).is_root), None))
    valid = (one for one in objects(info.get("assessments")) if one.get("valid") is not False)
    notes = [
        *(note for assessment in valid for note in _mlflow_notes(assessment)),
        *notes_in("the MLflow tag", info.get("tags")),
        *notes_in("the MLflow metadata", info.get("trace_metadata")),
        *notes_in("the MLflow output", root.get("mlflow.spanoutputs") or info.get("response")),
    ]
    inputs = [*map(_mlflow_span, spans), SpanInput(info.get("request"))]
    sessions = [record.values, info.get("tags"), info.get("trace_metadata")]
    return [trace_record(record, inputs, notes, sessions)]


def _mlflow_span(span: dict[str, Any]) -> SpanInput:
    return SpanInput.of(span, mapping(span.get("attributes")).get("mlflow.spaninputs"))


def _mlflow_notes(assessment: dict[str, Any]) -> Iterator[Note]:
    """`log_feedback` names code as its source, and `log_expectation` a person, unless told."""
    by_person = mapping(assessment.get("source")).get("source_type", "HUMAN") == "HUMAN"
    name = first_text([assessment], "assessment_name", "name") or ""
    time = first_text([assessment], "last_update_time", "create_time") or ""
    if expectation := mapping(assessment.get("expectation")):
        source = "the MLflow expectation"
        whole = mapping(expectation.get("serialized_value")).get("value")
        for key, value in (mapping(whole) or {name: expectation.get("value")}).items():
            yield Note(source, key, value, by_person, time=time)
    elif feedback := mapping(assessment.get("feedback")):
        value = feedback.get("value")
        yield Note("the MLflow feedback", name, value, by_person, is_score=True, time=time)
