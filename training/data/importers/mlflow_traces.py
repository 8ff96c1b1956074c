"""MLflow's traces, from `Trace.to_json` and from the table of `search_traces`."""

from collections.abc import Iterator
from typing import Any

from training.data.importers.nested import first_text, mapping, objects
from training.data.importers.notes import Note, notes_in
from training.data.importers.traces import Span, trace_record
from training.data.readers.records import Record


def from_export(record: Record) -> list[Record] | None:
    data = record.values | mapping(record.values.get("data"))
    if "spans" not in data and "trace_metadata" not in data:
        return None
    info = record.values | mapping(record.values.get("info"))
    spans = objects(data.get("spans"))
    root = mapping(next((span for span in spans if _is_root(span)), {}).get("attributes"))
    standing = (one for one in objects(info.get("assessments")) if one.get("valid") is not False)
    notes = [
        *(note for assessment in standing for note in _assessed(assessment)),
        *notes_in("the MLflow tag", info.get("tags")),
        *notes_in("the MLflow metadata", info.get("trace_metadata")),
        *notes_in("the MLflow output", root.get("mlflow.spanoutputs") or info.get("response")),
    ]
    inputs = [*map(_span, spans), Span(info.get("request"), 0, is_root=True)]
    sessions = [record.values, info.get("tags"), info.get("trace_metadata")]
    return [trace_record(record, inputs, notes, sessions)]


def _is_root(span: dict[str, Any]) -> bool:
    return not (span.get("parent_span_id") or span.get("parent_id"))


def _span(span: dict[str, Any]) -> Span:
    start = first_text([span], ("start_time_unix_nano", "start_time"))
    return Span(mapping(span.get("attributes")).get("mlflow.spaninputs"), start, _is_root(span))


def _assessed(assessment: dict[str, Any]) -> Iterator[Note]:
    """`log_feedback` names code as its source, and `log_expectation` a person, unless told."""
    by_person = mapping(assessment.get("source")).get("source_type", "HUMAN") == "HUMAN"
    name = first_text([assessment], ("assessment_name", "name")) or ""
    time = first_text([assessment], ("last_update_time", "create_time")) or ""
    if expectation := mapping(assessment.get("expectation")):
        source = "the MLflow expectation"
        whole = mapping(expectation.get("serialized_value")).get("value")
        for key, value in (mapping(whole) or {name: expectation.get("value")}).items():
            yield Note(source, key, value, by_person, time=time)
    elif feedback := mapping(assessment.get("feedback")):
        value = feedback.get("value")
        yield Note("the MLflow feedback", name, value, by_person, is_score=True, time=time)
