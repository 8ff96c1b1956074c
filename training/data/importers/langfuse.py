"""Langfuse's traces, observations and data set items, from its API, tables and downloads."""

from collections.abc import Iterator
from typing import Any

from training.data.importers.nested import first_text, mapping, objects
from training.data.importers.notes import Note, notes_in, tags_in
from training.data.importers.traces import Span, step, trace_record
from training.data.readers.records import Record

_BESIDE_INPUT = {
    *("output", "metadata", "tags", "scores", "traceid", "trace_id"),
    *("expectedoutput", "expected_output"),
}
_TRACE_ID = ("traceid", "trace_id")


def from_export(record: Record) -> list[Record] | None:
    values = record.values
    if "input" in values and values.keys() & _BESIDE_INPUT:
        return [_trace(record) if _is_root(values) else step(record)]
    if "scores" in values and (observations := objects(values.get("observations"))):
        return list(_from_observations(record, observations))
    return None


def _from_observations(record: Record, observations: list[dict[str, Any]]) -> Iterator[Record]:
    """Newer downloads have no trace, so its first root stands for it."""
    traces: dict[str | None, list[dict[str, Any]]] = {}
    scores: dict[str | None, list[dict[str, Any]]] = {}
    for groups, listed in ((traces, observations), (scores, objects(record.values["scores"]))):
        for one in listed:
            groups.setdefault(first_text([one], _TRACE_ID), []).append(one)
    for trace_id, members in traces.items():
        first = min(members, key=lambda one: _span(one).order)
        own = scores.get(trace_id, []) if len(traces) > 1 else record.values["scores"]
        place = f"{record.place}, trace {trace_id}" if len(traces) > 1 else record.place
        yield _trace(Record(place, first | {"input": None, "observations": members, "scores": own}))


def _trace(record: Record) -> Record:
    values = record.values
    observations = map(_span, objects(values.get("observations")))
    expected = values.get("expectedoutput") or values.get("expected_output")
    notes = [
        *map(_score, objects(values.get("scores"))),
        *notes_in("the Langfuse expected output", expected, by_person=True),
        *tags_in("the Langfuse tag", values.get("tags") or values.get("tracetags")),
        *notes_in("the Langfuse metadata", values.get("metadata")),
        *notes_in("the Langfuse output", values.get("output")),
    ]
    spans = [Span(values["input"], 0, is_root=True), *observations]
    return trace_record(record, spans, notes, [values, mapping(values.get("metadata"))])


def _span(observation: dict[str, Any]) -> Span:
    start = first_text([observation], ("starttime", "start_time"))
    return Span(observation.get("input"), start, _is_root(observation))


def _is_root(values: dict[str, Any]) -> bool:
    has_parent = values.get("parentobservationid") or values.get("parent_observation_id")
    is_root = first_text([values], ("isrootobservation", "is_root_observation")) or ""
    return not has_parent or is_root.lower() == "true"


def _score(score: dict[str, Any]) -> Note:
    """People annotate in Langfuse's pages. Other scores come from an evaluator or the API."""
    value = first_text([score], ("stringvalue", "string_value")) or score.get("value")
    if first_text([score], ("datatype", "data_type")) == "NUMERIC" and value is not None:
        value = value if "." in str(value) else f"{value}.0"  # a mark, and no agent's number
    by_person = score.get("source") == "ANNOTATION"
    source = "the Langfuse annotation" if by_person else "the Langfuse score"
    time = first_text([score], ("updatedat", "updated_at", "timestamp")) or ""
    return Note(source, str(score.get("name")), value, by_person, is_score=True, time=time)
