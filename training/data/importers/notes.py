"""What people and programs noted on a trace, and which of it is the label."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from training.data.importers.nested import items, mapping
from training.data.readers import columns
from training.data.readers.records import Record

SEVERAL_LABELS = "several labels"

_EXPECTED = re.compile(r"^(?:expected|correct|true|right|gold|ground_truth)_")
_TAG = re.compile(r"([\w-]+)\s*[:=]\s*(.+)")
# Web frameworks note the address that was called, under the name "route".
_ADDRESS = re.compile(r"(?:[A-Z]+ )?/|https?://")
_NO = re.compile(r"no|false|fail|wrong|incorrect|0(?:\.0+)?|-1(?:\.0+)?", re.I)
_RATING = re.compile(rf"{_NO.pattern}|yes|true|pass|right|correct|1|-?\d+\.\d+", re.I)


@dataclass(frozen=True)
class Note:
    source: str  # such as "the MLflow expectation"
    name: str
    value: Any  # a list, where the tool keeps several verdicts as one
    by_person: bool = False
    is_score: bool = False  # given on the trace afterwards, and not by the application in it
    time: str = ""

    @property
    def standing(self) -> int:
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
        is_other = _RATING.fullmatch if self.is_score else _ADDRESS.match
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
    about_agent.sort(key=lambda note: (note.standing, note.name_rank))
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
