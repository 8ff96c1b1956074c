"""Records as rows: a request, and the agent that should take it."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from router_model.agents.capabilities import OUT_OF_SCOPE, is_out_of_scope
from router_model.config.files import check_size, find_files
from router_model.errors import InputError, RequestError
from router_model.schema.identity import in_context, request_key
from router_model.schema.message import Message
from router_model.schema.request import RouteRequest, Turn, turns_of_text
from router_model.text.normalisation import is_blank, well_formed
from training.data.formats import READERS, YAML, read_records
from training.data.importers.by_content import parse_fields
from training.data.readers import columns
from training.data.readers.records import MAX_BYTES, ReadOptions, Record, Warn, decoded, peek


@dataclass(frozen=True, slots=True)
class Row:
    turns: tuple[Turn, ...]
    agent: str  # empty if not labelled yet
    session_id: str = ""
    context: dict[str, Any] | None = None
    place: str = ""
    feedback_at: datetime | None = None  # when a person gave the label, if it came from feedback
    current_agent: str | None = None  # who had the conversation, where the caller said

    @property
    def text(self) -> str:
        """Return the user's last message."""
        return self.turns[-1].text if self.turns else ""

    @property
    def key(self) -> str:
        return request_key(in_context(self.turns, self.current_agent))

    def request(self) -> RouteRequest:
        given: dict[str, Any] = {"context": self.context, "current_agent": self.current_agent}
        if len(self.turns) == 1:
            return RouteRequest(text=self.text, **given)
        roles = {True: "user", False: "assistant"}
        messages = [Message(role=roles[turn.by_user], content=turn.text) for turn in self.turns]
        return RouteRequest(messages=messages, **given)

    def to_json(self) -> str:
        """Return the row as a line of a clean log."""
        request: dict[str, Any] = {"text": self.text}
        if len(self.turns) > 1:
            request = self.request().model_dump(include={"messages"})
        rest = {"agent": self.agent, "session_id": self.session_id, "context": self.context}
        rest["feedback_at"] = self.feedback_at.isoformat() if self.feedback_at else None
        rest["current_agent"] = self.current_agent
        line = request | {key: value for key, value in rest.items() if value}
        return well_formed(json.dumps(line, ensure_ascii=False, default=str))


@dataclass(frozen=True)
class Skipped:
    place: str
    reason: str


@dataclass(frozen=True)
class Log:
    rows: list[Row]  # each has a text and a label
    skipped: list[Skipped]
    files: dict[str, int]  # usable rows of each

    @property
    def counts(self) -> Counter[str]:
        return Counter(row.agent for row in self.rows)


def read_log(paths: Sequence[Path], warn: Warn, fields: Sequence[str] = ()) -> Log:
    """Read the labelled rows of files and folders. `fields` are options such as `text=a.b`."""
    log = Log([], [], {})
    for file, stream in _files(paths, ReadOptions(warn, parse_fields(fields)), MAX_BYTES):
        before, records = len(log.rows), list(stream)
        if not records:
            warn(f"{file}: holds no rows.")
        label_columns = _label_columns(file, records, warn) if records else []
        for record in records:
            row = _row(record, label_columns)
            if row.turns and row.agent and not record.skipped_for:
                log.rows.append(row)
            else:
                reason = record.skipped_for or ("no label" if row.turns else "no text")
                log.skipped.append(Skipped(row.place, reason))
        log.files[str(file)] = len(log.rows) - before
    return log


def read_requests(path: Path, warn: Warn, fields: Sequence[str] = ()) -> Iterator[Row]:
    """Yield every request in order, labelled or not. JSON Lines, CSV and Parquet are streamed."""
    for _, records in _files([path], ReadOptions(warn, parse_fields(fields))):
        requests = (record for record in records if record.values or not record.skipped_for)
        yield from (_row(record, label_columns=()) for record in requests)


def _files(
    paths: Sequence[Path], options: ReadOptions, max_bytes: int | None = None
) -> Iterator[tuple[Path, Iterator[Record]]]:
    # A file that is named twice, say also through its folder, is read once.
    files = {file.resolve(): file for path in paths for file in find_files(path, READERS)}
    for file in files.values():
        # In a folder, YAML is more often settings than logs.
        optional = file.suffix.lower() in YAML and file not in paths
        if max_bytes:
            check_size(file, max_bytes)
        try:
            records = read_records(file, options)
            if optional:  # all of it or nothing
                records = iter(list(records))
        except InputError as error:
            if not optional:
                raise
            options.warn(f"{error} That file was not read.")
            continue
        found, first, records = peek(lambda record: columns.has_request(record.values), records)
        if first and not found:
            raise InputError(
                f'{file}: no row has "text" or "messages". Found {_column_list(first)}. '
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


def _column_list(record: Record) -> str:
    return ", ".join(f'"{name}"' for name in list(record.values)[:12]) or "none"


def _label_columns(file: Path, records: Sequence[Record], warn: Warn) -> list[str]:
    """A column that ever stands beside a better one means something else, in every row."""
    layouts = {tuple(n for n in columns.LABEL if n in record.values) for record in records} - {()}
    if not layouts:
        warn(
            f'{file}: no row has an "agent". Found {_column_list(records[0])}. '
            'Rename the column that holds the label to "agent", or use --field agent=PATH.'
        )
    elif not any(record.values.get(name) for record in records for name in columns.LABEL):
        warn(
            f"{file}: no row has a label. If they are there, point to them with --field agent=PATH."
        )
    outranked = {name for layout in layouts for name in layout[1:]}
    for best, *others in sorted(layouts):
        if others and best != "agent":
            warn(
                f'{file}: "{best}" is read as the label, and "{others[0]}" is ignored. '
                'To choose, name the right column "agent".'
            )
    return [name for name in columns.LABEL if name not in outranked]


def _row(record: Record, label_columns: Sequence[str]) -> Row:
    agent = _scalar(record, label_columns).strip()
    context = decoded(record.values.get("context"))
    return Row(
        turns=_turns(record),
        agent=OUT_OF_SCOPE if is_out_of_scope(agent) else agent,
        session_id=_scalar(record, columns.SESSION).strip(),
        context=context if isinstance(context, dict) else None,
        place=record.place,
        feedback_at=_feedback_time(record) if agent else None,
        current_agent=_current_agent(record),
    )


def _current_agent(record: Record) -> str | None:
    """A framework's state may hold a whole object under this name, which names no agent."""
    if any(isinstance(record.values.get(name), list | dict) for name in columns.CURRENT_AGENT):
        return None
    return _scalar(record, columns.CURRENT_AGENT).strip() or None


def _feedback_time(record: Record) -> datetime | None:
    """A spreadsheet may have respelled it. Year first, it can still be read in only one way."""
    if not (written := _scalar(record, columns.FEEDBACK_AT).strip()):
        return None
    padded = re.sub(r"(?<![\d.])\d(?!\d)", r"0\g<0>", re.sub("[/年月]", "-", written))
    try:
        time = datetime.fromisoformat(padded.replace("日", ""))
    except ValueError:
        raise InputError(
            f'{record.place}: "feedback_at" is "{written[:40]}", which may be read in more than '
            "one way. Write the year first, as in 2026-03-01 09:30, or export the labels again."
        ) from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _scalar(record: Record, names: Sequence[str]) -> str:
    name = next((name for name in names if name in record.values), None)
    value = None if name is None else record.values[name]
    if isinstance(value, list) and len(value) <= 1:
        value = value[0] if value else None
    if isinstance(value, list | dict):
        raise InputError(f'{record.place}: "{name}" must be one piece of text. Give it one value.')
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # one missing value turns a Parquet column of whole numbers to floats
    text = well_formed(str(value).lower() if isinstance(value, bool) else str(value))
    return "" if is_blank(text) else text


def _turns(record: Record) -> tuple[Turn, ...]:
    name = next((name for name in columns.MESSAGES if record.values.get(name)), None)
    has_text = any(text in record.values for text in columns.TEXT)
    if name is None or (name != "messages" and has_text):
        return turns_of_text(_scalar(record, columns.TEXT))
    try:
        return RouteRequest.parse({"messages": decoded(record.values[name])}).turns()
    except RequestError as error:
        raise InputError(
            f'{record.place}: {error}. Expected [{{"role": "user", "content": "..."}}].'
        ) from error
