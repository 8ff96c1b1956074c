"""What the traces of every tool have in common: one request, and notes that may be its label."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from training.data.importers.nested import first_text, items, mapping, request_in
from training.data.readers import columns
from training.data.readers.records import Record, decoded

SEVERAL_LABELS = "several labels"

_EXPECTED = re.compile(r"^(?:expected|correct|true|right|gold|ground_truth)_")
_TAG = re.compile(r"([\w-]+)\s*[:=]\s*(.+)")
# Web frameworks note the address that was called, under the name "route".
_ADDRESS = re.compile(r"(?:[A-Z]+ )?/|https?://")
_NO = re.compile(r"no|false|fail|wrong|incorrect|0(?:\.0+)?|-1(?:\.0+)?", re.I)
RATING = re.compile(rf"{_NO.pattern}|yes|true|pass|right|correct|1|-?\d+\.\d+", re.I)


@dataclass(frozen=True)
class Note:
    source: str  # such as "the MLflow expectation"
    name: str
    value: Any  # a list, where the tool keeps several verdicts as one
    by_person: bool = False
    is_score: bool = False  # given on the trace afterwards, and not by the application in it
    time: str = ""

    @property
    def precedence(self) -> int:
        return 0 if self.by_person else 1 if self.is_score else 2

    @property
    def name_rank(self) -> tuple[bool, int] | None:
        """Lowest first. None for a note that is about something else than the agent."""
        name = columns.column_name(self.name)
        bare = _EXPECTED.sub("", name)
        return (bare == name, columns.LABEL.index(bare)) if bare in columns.LABEL else None

    @property
    def texts(self) -> set[str]:
        values = self.value if isinstance(self.value, list) else [self.value]
        return {str(one).strip() for one in values if isinstance(one, str | int | float)} - {""}

    @property
    def labels(self) -> set[str]:
        """A score under the name "agent" may also be a thumb up, or a mark."""
        is_other = RATING.fullmatch if self.is_score else _ADDRESS.match
        is_flag = isinstance(self.value, bool)
        return {text for text in self.texts if not (is_flag or is_other(text))}


def notes_in(source: str, fields: Any, *, by_person: bool = False) -> Iterator[Note]:
    found = mapping(fields)
    if "decision_id" not in found:  # which marks this router's own guess
        yield from (Note(source, name, value, by_person) for name, value in found.items())


def tags_in(source: str, tags: Any) -> Iterator[Note]:
    """Read tags such as `agent:billing`."""
    matches = (_TAG.fullmatch(str(tag)) for tag in items(tags))
    return (Note(source, match[1], match[2]) for match in matches if match)


def labelled(record: Record, notes: Iterable[Note]) -> Record:
    """A person's note outranks any program's. Then come the likelier name, and the later time."""
    about_agent = [note for note in notes if note.name_rank]
    about_agent.sort(key=lambda note: note.time, reverse=True)
    about_agent.sort(key=lambda note: (note.precedence, note.name_rank))
    best = next((note for note in about_agent if note.labels), None)
    if best is None:
        return record
    if len(best.labels) > 1:
        return replace(record, skipped_for=SEVERAL_LABELS)
    latest = about_agent[0]
    if latest.by_person and not best.by_person and any(map(_NO.fullmatch, latest.texts)):
        return replace(record, skipped_for="a label that a person marked as wrong")
    return replace(
        record,
        values=record.values | {"agent": min(best.labels)},
        label_source=f'{best.source} "{best.name}"',
        guessed=not best.by_person,
    )


NO_REQUEST = "data but no request in its input (--field text=PATH can point to one)"

_PARENT = ("parent_span_id", "parent_observation_id", "parent_id")
_USER = (*columns.USER, "user.id", "mlflow.trace.user")
_SESSION = (
    *columns.SESSION,
    *("thread_id", "session.id", "gen_ai.conversation.id", "mlflow.trace.session"),
)


@dataclass(frozen=True)
class SpanInput:
    given: Any
    start: str = ""
    is_root: bool = True

    @classmethod
    def of(cls, span: dict[str, Any], given: Any) -> "SpanInput":
        """Read a span as any tool writes it. Langfuse may mark one that has a parent as a root."""
        start = first_text([span], "start_time_unix_nano", "start_time") or ""
        is_marked = str(first_text([span], "is_root_observation")).lower() == "true"
        return cls(given, start, is_marked or not first_text([span], *_PARENT))

    @property
    def order(self) -> tuple[bool, str]:
        """A time is a count of nanoseconds, or a date with the year first."""
        return not self.is_root, self.start.zfill(32)

    def request(self) -> dict[str, Any]:
        """Below the root, a lone text may be a tool's argument, so only a conversation counts."""
        found = request_in(self.given)
        return found if self.is_root or "messages" in found else {}


def trace_record(
    record: Record, spans: Sequence[SpanInput], notes: Iterable[Note], sessions: Sequence[Any]
) -> Record:
    """Many frameworks give the root no input. The first call to a model then has the request."""
    spans = sorted((span for span in spans if decoded(span.given)), key=lambda span: span.order)
    roots = [span for span in spans if span.is_root]
    request = next(filter(None, map(SpanInput.request, roots or spans)), {})
    values = {name: record.values[name] for name in columns.DETAILS if name in record.values}
    values |= request or {"text": None}
    values["session_id"] = first_text([*sessions, request], *_SESSION)
    values["user_id"] = first_text([*sessions, request], *_USER)
    values |= {"id": record.values.get("id"), "metadata": mapping(record.values.get("metadata"))}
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
        if isinstance(decoded(value), list):
            own[name] = sorted({str(label) for label in items(value) if label is not None})
    best = next(iter(own.values()))
    is_disputed = isinstance(best, list) and len(best) > 1
    return Record(record.place, record.values | own, SEVERAL_LABELS if is_disputed else "")
