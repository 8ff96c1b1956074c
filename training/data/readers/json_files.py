"""JSON and JSON Lines as records."""

import json
import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

from router_model.config.files import read_lines
from router_model.errors import InputError
from training.data.readers.columns import column_name, has_label
from training.data.readers.records import MAX_BYTES, ReadOptions, Record, record_of

_CHUNK = 1 << 16  # characters
_SPACE = re.compile(r"(?:[\s\ufeff]++|```\w*)*+")  # rows copied from a chat come in a code fence
_MARKS = ({"resourceSpans"}, {"observations", "scores"}, {"luis_schema_version"})
_DECODER = json.JSONDecoder(
    parse_int=lambda digits: int(digits) if len(digits) < 20 else digits,
    parse_float=str,  # as it was written, so the label 1.10 is not 1.1
    parse_constant=lambda _: None,
)


def _json_values(path: Path) -> Iterator[tuple[int, Any]]:
    """Return every top-level value and its line. This reads JSON and JSON Lines alike."""
    lines = read_lines(path)
    text, line = "", 1
    # A value that is still open takes in as much again, so a long one is not parsed too often.
    while more := _taken(lines, max(_CHUNK, len(text))):
        text += more
        if len(text) > MAX_BYTES:
            raise InputError(
                f"{path}, line {line}: one value is larger than {MAX_BYTES >> 20} MB. "
                "Save the rows as JSON Lines."
            )
        text, line = yield from _whole_values(path, text, line, is_last=False)
    yield from _whole_values(path, text, line, is_last=True)


def _taken(lines: Iterator[str], characters: int) -> str:
    taken = []
    while characters > 0 and (line := next(lines, "")):
        taken.append(line)
        characters -= len(line)
    return "".join(taken)


def _whole_values(
    path: Path, text: str, line: int, *, is_last: bool
) -> Generator[tuple[int, Any], None, tuple[str, int]]:
    """Returns the text of a value that is still open, and the line at which the rest begins."""
    first_line, counted, position = line, 0, 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        line += text.count("\n", counted, space.end())
        counted = space.end()
        try:
            value, position = _DECODER.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            if not is_last and error.pos >= len(text):
                return text[counted:], line
            # An object that is cut short is only noticed on the line after it.
            is_one_line = text[counted] == "{" and path.suffix.lower() != ".json"
            bad_line = line if is_one_line else first_line + error.lineno - 1
            raise InputError(
                f"{path}, line {bad_line}: not valid JSON ({error.msg}). Mend or remove that line."
            ) from error
        except RecursionError as error:
            raise InputError(f"{path}, line {line}: nested too deeply. Flatten it.") from error
        yield line, value
    return "", line + text.count("\n", counted)


def json_records(path: Path, options: ReadOptions) -> Iterator[Record]:
    for line, value in _json_values(path):
        rows = _wrapped_rows(value, options) if isinstance(value, dict) else value
        if isinstance(rows, list):
            for number, row in enumerate(rows, 1):
                yield record_of(f"{path}, row {number}", row)
        else:
            yield record_of(f"{path}, line {line}", value)


def _wrapped_rows(value: dict[str, Any], options: ReadOptions) -> list[Any] | None:
    """Return the rows of an export such as {"total": 2, "data": [...]}."""
    names = [column_name(key) for key in value]
    if options.names_request(names) or has_label(names) or _is_one_exported_record(value):
        return None
    if isinstance(value.get("traces"), list):  # a Langfuse session, which has comments too
        return list(value["traces"])
    lists = [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    return lists[0] if len(lists) == 1 else None


def _is_one_exported_record(value: dict[str, Any]) -> bool:
    """Tell whether this is a trace, a task or a request, whose lists are details and not rows."""
    if any(marks <= value.keys() for marks in _MARKS):
        return True
    if isinstance(turns := value.get("contents"), list) and turns and isinstance(turns[0], dict):
        return "parts" in turns[0]  # Gemini's
    wraps_request = any(isinstance(value.get(key), dict) for key in ("trace", "inputs", "data"))
    return wraps_request and not value.keys().isdisjoint({"trace", "inputs", "annotations"})
