"""OpenTelemetry's spans, as OTLP JSON from a collector, or as the console exporter prints them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from training.data.importers.nested import first_text, mapping, objects
from training.data.importers.traces import SpanInput, notes_in, trace_record
from training.data.readers.records import Record

_MAX_DEPTH = 16
_INPUTS = ("gen_ai.input.messages", "input.value")  # the second is OpenInference's


def is_export(first: Record) -> bool:
    is_printed = "attributes" in first.values and "span_id" in mapping(first.values.get("context"))
    return is_printed or "resourcespans" in first.values


def from_export(records: Iterable[Record]) -> Iterator[Record]:
    """A trace's spans lie all over the file, and its root comes last. One is kept of each trace."""
    places: dict[str, str] = {}
    best: dict[str, tuple[SpanInput, dict[str, Any]]] = {}
    roots: dict[str, dict[str, Any]] = {}
    for record in records:
        for trace_id, span, attributes in _spans(record.values):
            places.setdefault(trace_id, f"{record.place}, trace {trace_id}")
            if span.is_root:
                roots[trace_id] = attributes
            if (trace_id not in best or span.order < best[trace_id][0].order) and span.request():
                best[trace_id] = span, attributes
    for trace_id, (span, own) in best.items():
        attributes = own | roots.get(trace_id, {})
        notes = notes_in("the OpenTelemetry attribute", attributes)
        found = trace_record(Record(places[trace_id], {}), [span], notes, [attributes])
        yield replace(found, values=found.values | {"attributes": attributes})  # for --field
    for trace_id, place in places.items():
        if trace_id not in best:
            yield Record(place, {}, f"no request in {' or '.join(_INPUTS)}")


def _spans(values: dict[str, Any]) -> Iterator[tuple[str, SpanInput, dict[str, Any]]]:
    resources = objects(values.get("resourcespans"))
    scopes = (scope for resource in resources for scope in objects(resource.get("scopespans")))
    for span in [one for scope in scopes for one in objects(scope.get("spans"))] or [values]:
        attributes = mapping(span.get("attributes")) or _pairs(span.get("attributes"), 0)
        given = next((attributes[name] for name in _INPUTS if name in attributes), None)
        trace_id = first_text([span, span.get("context")], "trace_id") or ""
        yield trace_id, SpanInput.of(span, given), attributes


def _pairs(listed: Any, depth: int) -> dict[str, Any]:
    return {str(pair.get("key")): _value(pair.get("value"), depth) for pair in objects(listed)}


def _value(typed: Any, depth: int) -> Any:
    """OTLP wraps each value in its type, as in {"stringValue": "hi"}."""
    kind, value = next(iter(mapping(typed).items()), ("", None))
    if depth > _MAX_DEPTH:
        return None
    if kind == "arrayvalue":
        return [_value(item, depth + 1) for item in objects(mapping(value).get("values"))]
    return _pairs(mapping(value).get("values"), depth + 1) if kind == "kvlistvalue" else value
