"""LangSmith's runs, and the examples of its data sets."""

from typing import Any

from training.data.importers.nested import at_path, items, mapping
from training.data.importers.notes import Note, notes_in, tags_in
from training.data.importers.traces import Span, step, trace_record
from training.data.readers import columns
from training.data.readers.records import Record


def from_export(record: Record) -> list[Record] | None:
    values = record.values
    if "inputs" not in values or columns.has_request(values):
        return None
    if values.get("parent_run_id") or "." in str(values.get("dotted_order") or ""):
        return [step(record)]
    metadata = mapping(values.get("metadata")) | mapping(at_path(values, "extra.metadata"))
    is_example = bool(values.get("dataset_id")) and "run_type" not in values
    outputs = "the LangSmith reference output" if is_example else "the LangSmith output"
    notes = [
        *(_feedback(*entry) for entry in mapping(values.get("feedback_stats")).items()),
        *tags_in("the LangSmith tag", values.get("tags")),
        *notes_in("the LangSmith metadata", metadata),
        *notes_in(outputs, values.get("outputs"), by_person=is_example),
    ]
    # A run's own `session_id` is its project, which would put every row on one side of the split.
    sessions = [{"thread_id": values.get("thread_id")}, metadata]
    return [trace_record(record, [Span(values["inputs"], 0, is_root=True)], notes, sessions)]


def _feedback(name: str, given: Any) -> Note:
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
