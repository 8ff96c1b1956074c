"""What the traces of every tool have in common. One trace is one request."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from training.data.importers.nested import first_text, items, request_in, unpacked
from training.data.importers.notes import SEVERAL_LABELS, Note, labelled
from training.data.readers import columns
from training.data.readers.records import Record

NO_REQUEST = "data but no request in its input (--field text=PATH can point to one)"

_SESSION = (
    *columns.SESSION,
    *("thread_id", "session.id", "gen_ai.conversation.id", "mlflow.trace.session"),
)


@dataclass(frozen=True)
class Span:
    given: Any
    start: Any
    is_root: bool

    @property
    def order(self) -> tuple[bool, str]:
        """A time is a count of nanoseconds, or a date with the year first."""
        return not self.is_root, str(self.start or "").zfill(32)

    def request(self) -> dict[str, Any]:
        """Below the root, a lone text may be a tool's argument, so only a conversation counts."""
        found = request_in(self.given)
        return found if self.is_root or "messages" in found else {}


def trace_record(
    record: Record, spans: Sequence[Span], notes: Iterable[Note], sessions: Sequence[Any]
) -> Record:
    """Many frameworks give the root no input. The first call to a model then has the request."""
    spans = sorted((span for span in spans if unpacked(span.given)), key=lambda span: span.order)
    roots = [span for span in spans if span.is_root]
    request = next(filter(None, map(Span.request, roots or spans)), {})
    values = {name: record.values[name] for name in columns.DETAILS if name in record.values}
    values |= request or {"text": None}
    values["session_id"] = first_text([*sessions, request], _SESSION)
    if own := {name: record.values[name] for name in columns.LABEL if name in record.values}:
        found = _with_own_labels(Record(record.place, values), own)
    else:
        found = labelled(Record(record.place, values | {"agent": None}), notes)
    return replace(found, skipped_for=NO_REQUEST) if roots and not request else found


def step(record: Record) -> Record:
    return Record(record.place, {}, "a parent, which makes it a step inside a trace")


def _with_own_labels(record: Record, own: dict[str, Any]) -> Record:
    """A column of labels beside the trace is the user's own, and empty means not labelled.

    Langfuse's table exports make such a column of a score, with a list of all its values.
    """
    for name, value in own.items():
        if isinstance(unpacked(value), list):
            own[name] = sorted({str(label) for label in items(value) if label is not None})
    best = next(iter(own.values()))
    is_disputed = isinstance(best, list) and len(best) > 1
    return Record(record.place, record.values | own, SEVERAL_LABELS if is_disputed else "")
