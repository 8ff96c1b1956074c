"""Traces from Langfuse, LangSmith and MLflow. Only a trace's root is a request."""

import re
from collections.abc import Sequence
from typing import Any

from training.data.importers.nested import at_path, first_text, mapping, objects, request_in
from training.data.readers import columns
from training.data.readers.records import Record, decoded

_LABEL_TAG = re.compile(r"([\w-]+)\s*[:=]\s*(.+)")
_SESSION = (*columns.SESSION, "thread_id", "mlflow.trace.session")


def from_trace(record: Record) -> Record | None:
    values = record.values
    if inner := mapping(values.get("trace")):  # a single download, or a table that holds traces
        return from_trace(Record(record.place, values | inner | {"trace": None}))
    if "trace_metadata" in values or "spans" in values or "spans" in mapping(values.get("data")):
        return _mlflow(record)
    if "inputs" in values and not columns.has_request(values):
        return _langsmith(record)
    if "input" in values and values.keys() & {"output", "metadata", "tags", "traceid", "trace_id"}:
        return _langfuse(record)
    return None


def _langfuse(record: Record) -> Record:
    values = record.values
    has_parent = values.get("parentobservationid") or values.get("parent_observation_id")
    is_root = first_text([values], ("isrootobservation", "is_root_observation")) or ""
    if has_parent and is_root.lower() != "true":
        return _step(record)
    scores = {
        score.get("name") or "": score.get("stringvalue") or score.get("string_value")
        for score in objects(values.get("scores"))
    }
    notes = [values, scores, values.get("metadata"), _tags(values.get("tags"))]
    return _record(record, values["input"], notes, values.get("output"))


def _langsmith(record: Record) -> Record:
    values = record.values
    if values.get("parent_run_id") or "." in str(values.get("dotted_order") or ""):
        return _step(record)
    # A run's own `session_id` is its project, which would put every row on one side of the split.
    own = {name: value for name, value in values.items() if name not in columns.SESSION}
    metadata = mapping(values.get("extra")).get("metadata")
    notes = [own, metadata, values.get("metadata"), _tags(values.get("tags"))]
    return _record(record, values["inputs"], notes, values.get("outputs"))


def _mlflow(record: Record) -> Record:
    values = record.values
    info = values | mapping(values.get("info"))
    spans = objects((values | mapping(values.get("data"))).get("spans"))
    roots = (span for span in spans if not (span.get("parent_span_id") or span.get("parent_id")))
    attributes = mapping(next(roots, {}).get("attributes"))
    expected = {
        note.get("assessment_name") or note.get("name") or "": at_path(note, "expectation.value")
        for note in objects(info.get("assessments"))
        if note.get("valid") is not False and "expectation" in note
    }
    notes = [values, expected, info.get("tags"), info.get("trace_metadata")]
    given = attributes.get("mlflow.spaninputs") or values.get("request")
    answer = attributes.get("mlflow.spanoutputs") or values.get("response")
    return _record(record, given, notes, answer)


def _record(record: Record, given: Any, notes: Sequence[Any], answer: Any) -> Record:
    """What people noted on the trace outranks what the application answered."""
    # The answer of a traced router is its own guess.
    answers = [] if "decision_id" in mapping(answer) else [answer]
    # A column of labels beside the trace is the user's own, and empty means not labelled.
    own = {name: record.values[name] for name in columns.LABEL if name in record.values}
    found = {
        **(own or {"agent": first_text([*notes, *answers], columns.LABEL)}),
        "session_id": first_text(notes, _SESSION),
        "context": record.values.get("context"),
    }
    return Record(record.place, request_in(given) | found)


def _step(record: Record) -> Record:
    return Record(record.place, {}, "a parent, which makes it a step inside a trace")


def _tags(tags: Any) -> dict[str, str]:
    listed = decoded(tags)
    found = map(_LABEL_TAG.fullmatch, map(str, listed if isinstance(listed, list) else ()))
    return {match[1]: match[2] for match in found if match}
