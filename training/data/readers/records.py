"""What every format is read into: a place, and values by column name."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from router_model.errors import InputError, Warn
from training.data.readers.columns import KNOWN, column_name, has_request

MAX_BYTES = 1 << 30

# An object, a list of them or a call's arguments, perhaps encoded again, or cut short by a tracer.
_RAW_JSON = re.compile(r"""\s*(?:\\*"){0,2}[\[\s]{0,40}\{\s*\\*["'][^"'\n]{0,80}["']\s*:""")

Fields = Mapping[str, str]  # for a column such as "text", the path at which the user says it is


@dataclass(frozen=True, slots=True)
class Record:
    place: str
    values: dict[str, Any]
    skipped_for: str = ""  # why it has no label or no request, where an importer knows
    label_source: str = ""  # where an importer found the label, as `check` reports it
    guessed: bool = False  # a program wrote the label there, and no person


@dataclass(frozen=True)
class ReadOptions:
    """How the files of one command are read."""

    warn: Warn
    fields: Fields = field(default_factory=dict)

    def names_request(self, names: Collection[str]) -> bool:
        path = column_name(self.fields.get("text", ""))
        pointed = bool(path) and (path in names or path.partition(".")[0] in names)
        return pointed or has_request(names)


def record_of(place: str, values: Any) -> Record:
    if not isinstance(values, dict):
        raise InputError(f'{place}: expected an object such as {{"text": "...", "agent": "..."}}.')
    named = {column_name(key): value for key, value in values.items()}
    # "text" wins over "Text" when a row has both.
    return Record(place, named | {key: values[key] for key in KNOWN.intersection(values)})


def decoded(value: Any) -> Any:
    """A spreadsheet's cell, or a trace's input, holds a list or an object as JSON."""
    if not (isinstance(value, str) and value.lstrip().startswith(("{", "[", '"'))):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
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
