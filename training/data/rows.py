"""Records as rows: a request, and the agent that should take it."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from router_model.agents.capabilities import OUT_OF_SCOPE, is_out_of_scope
from router_model.config.files import check_size, encoding_of, find_files
from router_model.errors import InputError, Warn
from router_model.schema.identity import in_context, request_key
from router_model.schema.request import (
    ContextValues,
    RouteRequest,
    Turn,
    context_values,
    messages_of,
)
from router_model.text.normalisation import well_formed
from training.data.formats import READERS, YAML, read_records
from training.data.importers.nested import at_path
from training.data.readers import columns
from training.data.readers.records import MAX_BYTES, ReadOptions, Record, peek
from training.data.survey import column_list, survey

PLAIN = ReadOptions()
NO_LABEL = "no label"
_MAX_COLUMN = 200  # characters


@dataclass(frozen=True, slots=True)
class Row:
    turns: tuple[Turn, ...]
    agent: str  # empty if not labelled yet
    session_id: str = ""
    context: dict[str, Any] | None = None
    place: str = ""
    feedback_at: datetime | None = None  # when a person gave the label, if it came from feedback
    current_agent: str | None = None  # who had the conversation, where the caller said
    by_model: bool = False  # no person vouches for the label
    by_caller: bool = False  # it came with a key that only routes, so it may name no new agent
    random_sample: bool = False  # drawn at random from the traffic
    context_values: ContextValues = ()  # of the fields that the model reads
    incumbent: str | None = None  # the agent that the team's present router chose
    user_id: str | None = None
    id: str | int | None = None  # the log's own name for the row
    # Its other short values, of which any may be named as a field of the context.
    columns: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def text(self) -> str:
        """Return the user's last message."""
        return self.turns[-1].text if self.turns else ""

    @property
    def key(self) -> str:
        return request_key(in_context(self.turns, self.current_agent, self.context_values))

    @property
    def is_fair_judge(self) -> bool:
        """A person labelled it, and did not pick it because two routers disagreed on it."""
        is_picked = self.feedback_at and self.incumbent and not self.random_sample
        return not (self.by_model or is_picked)

    def with_context(self, fields: Sequence[str]) -> "Row":
        """Return the row as a model sees it that reads these fields, of its context or columns."""
        if not fields:
            return replace(self, context_values=()) if self.context_values else self
        context = dict(self.context or {})
        for name in fields:
            found = at_path(self.columns, name)
            if context_values({name: found}, [name]) and not context_values(context, [name]):
                context[name] = found
        values = context_values(context, fields)
        return replace(self, context=context or None, context_values=values)

    def request(self) -> RouteRequest:
        given: dict[str, Any] = {"context": self.context, "current_agent": self.current_agent}
        given |= {"incumbent": self.incumbent, "user_id": self.user_id}
        return RouteRequest(**self._words(), **given)

    def _words(self) -> dict[str, Any]:
        is_plain = self.turns in ((), (Turn(self.text),))
        return {"text": self.text} if is_plain else {"messages": messages_of(self.turns)}

    def to_json(self) -> str:
        """Return the row as a line of a clean log."""
        rest = {
            "agent": self.agent,
            "session_id": self.session_id,
            "context": self.context,
            "feedback_at": self.feedback_at and self.feedback_at.isoformat(),
            "current_agent": self.current_agent,
            "labelled_by": "caller" if self.by_caller else self.by_model and "model",
            "sample": self.random_sample and "random",
            "incumbent": self.incumbent,
            "user_id": self.user_id,
        }
        line = self._words() | {key: value for key, value in rest.items() if value}
        return well_formed(json.dumps(line, ensure_ascii=False, default=str))


@dataclass(frozen=True)
class Skipped:
    place: str
    reason: str


@dataclass(frozen=True)
class Log:
    rows: list[Row]  # each has a text and a label
    skipped: list[Skipped]
    files: dict[str, int]  # labelled rows of each
    encodings: dict[str, str] = field(default_factory=dict)  # of each text file
    sources: Counter[str] = field(default_factory=Counter)  # rows, by where the label was found

    @property
    def counts(self) -> Counter[str]:
        return Counter(row.agent for row in self.rows)


def read_log(paths: Sequence[Path], warn: Warn, options: ReadOptions = PLAIN) -> Log:
    """Read the labelled rows of files and folders."""
    log = Log([], [], {})
    for file, stream in _files(paths, options, warn, MAX_BYTES):
        before, records = len(log.rows), list(stream)
        label_columns = survey(file, records, warn, needs_labels=True)
        for record in records:
            row = _row(record, label_columns, options)
            if row.turns and row.agent:
                log.rows.append(row)
                log.sources[_label_source(record, row, label_columns)] += 1
            else:
                reason = record.skipped_for or (NO_LABEL if row.turns else "no text")
                log.skipped.append(Skipped(row.place, reason))
        log.files[str(file)] = len(log.rows) - before
        if file.suffix.lower() not in (".xlsx", ".parquet"):
            log.encodings[str(file)] = encoding_of(file)
    return log


def stream_rows(paths: Sequence[Path], warn: Warn, options: ReadOptions = PLAIN) -> Iterator[Row]:
    """Yield every row that has a request, with its label if it has one.

    A file is read twice, so that memory stays flat, and so that a broken line is found before
    the file's first row is given out.
    """
    for file, records in _files(paths, options, warn):
        label_columns = survey(file, records, warn, needs_labels=False)
        for record in read_records(file, options, lambda _: None):
            if (row := _row(record, label_columns, options)).turns:
                yield row


def read_requests(path: Path, warn: Warn, options: ReadOptions = PLAIN) -> Iterator[Row]:
    """Yield every request in order, labelled or not. JSON Lines, CSV and Parquet are streamed."""
    for _, records in _files([path], options, warn):
        requests = (record for record in records if record.values or not record.skipped_for)
        yield from (_row(record, (), options) for record in requests)


def _files(
    paths: Sequence[Path], options: ReadOptions, warn: Warn, max_bytes: int | None = None
) -> Iterator[tuple[Path, Iterator[Record]]]:
    # A file that is named twice, say also through its folder, is read once.
    files = {file.resolve(): file for path in paths for file in find_files(path, READERS)}
    for file in files.values():
        # In a folder, YAML is more often settings than logs.
        optional = file.suffix.lower() in YAML and file not in paths
        if max_bytes:
            check_size(file, max_bytes)
        try:
            records = read_records(file, options, warn)
            if optional:  # all of it or nothing
                records = iter(list(records))
        except InputError as error:
            if not optional:
                raise
            warn(f"{error} That file was not read.")
            continue
        found, first, records = peek(lambda record: columns.has_request(record.values), records)
        if first and not found:
            raise InputError(
                f'{file}: no row has "text" or "messages". Found {column_list(first)}. '
                'Rename the column that holds the request to "text", or use --field text=PATH.'
            )
        if first or not optional:
            yield file, records


def data_digest(rows: Iterable[Row], *others: object) -> str:
    """Hash the content, whatever the order of the rows or the format of their files."""
    digest = hashlib.sha256(repr(others).encode())
    for line in sorted(row.to_json() for row in rows):
        digest.update(line.encode() + b"\n")
    return digest.hexdigest()[:32]


def _label_source(record: Record, row: Row, label_columns: Sequence[str]) -> str:
    column = next(name for name in label_columns if name in record.values)
    source = record.label_source or f'the column "{column}"'
    if row.by_model:
        return f"{source}, model-labelled"
    return f"{source}, as a correction" if row.feedback_at else source


def _row(record: Record, label_columns: Sequence[str], options: ReadOptions) -> Row:
    agent = "" if record.skipped_for else record.scalar(label_columns).strip()
    agent = OUT_OF_SCOPE if is_out_of_scope(agent) else agent
    # A row that says where its label came from, as exported feedback does, is believed.
    has_origin = any(record.values.get(name) for name in ("feedback_at", *columns.LABELLED_BY))
    chosen = agent if options.by_model and not has_origin else None
    guessed = record.guessed or record.is_marked(columns.LABELLED_BY, "model")
    by_model = bool(agent) and (guessed or bool(chosen))
    row_id = record.values.get("id")
    return Row(
        turns=record.turns(),
        agent=agent,
        session_id=record.scalar(columns.SESSION).strip(),
        context=record.context(),
        place=record.place,
        feedback_at=record.feedback_time() if agent and not by_model else None,
        current_agent=record.name(["current_agent"]),
        by_model=by_model,
        by_caller=record.is_marked(columns.LABELLED_BY, "caller"),
        random_sample=record.is_marked(["sample"], "random"),
        incumbent=record.name(["incumbent"]) or chosen or None,
        user_id=record.name(columns.USER),
        id=row_id if type(row_id) is int else record.name(["id"]),
        columns={
            name: value
            for name, value in record.values.items()
            if name not in ("text", "context")
            and (len(value) <= _MAX_COLUMN if isinstance(value, str) else type(value) is not list)
        },
    ).with_context(options.context_fields)
