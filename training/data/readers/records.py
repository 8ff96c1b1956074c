"""What every format is read into: a place, and values by column name."""

import ast
import json
import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import chain
from typing import Any

from router_model.config.document import suggestion
from router_model.errors import InputError, RequestError
from router_model.schema.json_body import check_nesting
from router_model.schema.request import RouteRequest, Turn, turns_of_text
from router_model.text.normalisation import is_blank, normalise, well_formed
from training.data.readers import columns
from training.data.readers.columns import KNOWN, column_name, has_request

MAX_BYTES = 1 << 30

_MAX_ENCODINGS = 4
_MAX_REPR = 1 << 20  # characters; Python's parser takes a hundred times as many bytes
# An object, a list of them or a call's arguments, perhaps encoded again, or cut short by a tracer.
_RAW_JSON = re.compile(r"""\s*(?:\\*"){0,2}[\[\s]{0,40}\{\s*\\*["'][^"'\n]{0,80}["']\s*:""")
_FIELDS = ("text", "agent", "session_id", "user_id", "incumbent", "id")


@dataclass(frozen=True, slots=True)
class Record:
    place: str
    values: dict[str, Any]
    skipped_for: str = ""  # why it has no label or no request, where an importer knows
    label_source: str = ""  # where an importer found the label, as `check` reports it
    guessed: bool = False  # a program wrote the label there, and no person

    def is_marked(self, names: Sequence[str], word: str) -> bool:
        """Other logs use such a column for other things, so any other value is no mistake."""
        values = (self.values.get(name) for name in names)
        return any(isinstance(one, str) and normalise(one).strip(" .。") == word for one in values)

    def name(self, names: Sequence[str]) -> str | None:
        """A framework's state may hold a whole object under such a column, which names nobody."""
        if any(isinstance(self.values.get(name), list | dict) for name in names):
            return None
        return self.scalar(names).strip() or None

    def context(self) -> dict[str, Any] | None:
        if not isinstance(found := decoded(self.values.get("context")), dict):
            return None
        try:
            check_nesting(found)
        except ValueError as error:
            raise InputError(f'{self.place}: "context" {error}. Simplify it.') from None
        return found

    def feedback_time(self) -> datetime | None:
        """A spreadsheet may have respelled it. Year first, it can still be read in only one way."""
        if not (written := self.scalar(["feedback_at"]).strip()):
            return None
        padded = re.sub(r"(?<![\d.])\d(?!\d)", r"0\g<0>", re.sub("[/年月]", "-", written))
        try:
            time = datetime.fromisoformat(padded.replace("日", ""))
        except ValueError:
            raise InputError(
                f'{self.place}: "feedback_at" is "{written[:40]}", which may be read in more '
                "than one way. Write the year first, as in 2026-03-01 09:30, or export again."
            ) from None
        return time if time.tzinfo else time.replace(tzinfo=UTC)

    def scalar(self, names: Sequence[str]) -> str:
        name = next((name for name in names if name in self.values), None)
        value = None if name is None else self.values[name]
        if isinstance(value, list) and len(value) <= 1:
            value = value[0] if value else None
        if isinstance(value, list | dict):
            raise InputError(f'{self.place}: "{name}" must be one piece of text. Keep one value.')
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return ""
        if isinstance(value, float) and value.is_integer():
            value = int(value)  # one missing value turns a Parquet column of integers to floats
        text = well_formed(str(value).lower() if isinstance(value, bool) else str(value))
        return "" if is_blank(text) else text

    def turns(self) -> tuple[Turn, ...]:
        name = next((name for name in columns.MESSAGES if self.values.get(name)), None)
        has_text = any(text in self.values for text in columns.TEXT)
        if name is None or (name != "messages" and has_text):
            return turns_of_text(self.scalar(columns.TEXT))
        try:
            return RouteRequest.parse({"messages": decoded(self.values[name])}).turns()
        except RequestError as error:
            raise InputError(
                f'{self.place}: {error}. Expected [{{"role": "user", "content": "..."}}].'
            ) from error


@dataclass(frozen=True)
class ReadOptions:
    """What the user has said of the logs on the command line."""

    fields: Sequence[str] = ()  # options such as `text=input.query`
    by_model: bool = False  # the labels are the choices of the team's present router
    context_fields: tuple[str, ...] = ()

    @cached_property
    def paths(self) -> dict[str, str]:
        """For a column such as "text", the path at which the user says that it is."""
        paths = {}
        for option in self.fields:
            name, _, path = (part.strip() for part in option.partition("="))
            if not path:
                raise InputError(f'--field takes NAME=PATH, as text=input.query, not "{option}".')
            if name.lower() not in _FIELDS:
                raise InputError(f'--field: unknown name "{name}". {suggestion(name, _FIELDS)}')
            paths[name.lower()] = path
        return paths

    def names_request(self, names: Collection[str]) -> bool:
        path = column_name(self.paths.get("text", ""))
        pointed = bool(path) and (path in names or path.partition(".")[0] in names)
        return pointed or has_request(names)


def record_of(place: str, values: Any) -> Record:
    if not isinstance(values, dict):
        raise InputError(f'{place}: expected an object such as {{"text": "...", "agent": "..."}}.')
    named = {column_name(key): value for key, value in values.items()}
    # "text" wins over "Text" when a row has both.
    return Record(place, named | {key: values[key] for key in KNOWN.intersection(values)})


def decoded(value: Any) -> Any:
    """A spreadsheet's cell, or a trace's input, holds a list or an object as text.

    Langfuse encodes JSON twice, and pandas writes a list or a dict as Python does.
    """
    for _ in range(_MAX_ENCODINGS):
        if not (isinstance(value, str) and value.lstrip().startswith(("{", "[", '"'))):
            return value
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            break
    if isinstance(value, str) and value.startswith(("{'", "[{'", "['")) and len(value) < _MAX_REPR:
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return ast.literal_eval(value)
    return value


def is_raw_json(value: Any) -> bool:
    """Tell whether this is a program's data, and not words with some JSON in them."""
    if not (isinstance(value, str) and _RAW_JSON.match(value)):
        return False
    try:
        json.loads(value)
    except json.JSONDecodeError as error:
        return error.msg != "Extra data"
    except (ValueError, RecursionError):
        pass
    return True


def peek(
    wanted: Callable[[Record], bool], records: Iterator[Record]
) -> tuple[Record | None, Record | None, Iterator[Record]]:
    """Return the first wanted record, the first record, and all of the records again.

    It reads no further than it must, so a file can be streamed.
    """
    seen, found = [], False
    while not found and (record := next(records, None)):
        seen.append(record)
        found = wanted(record)
    return seen[-1] if found else None, seen[0] if seen else None, chain(seen, records)
