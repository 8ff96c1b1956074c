"""JSON and JSON Lines as records."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from router_model.config.files import check_size, read_lines
from router_model.errors import InputError, Warn
from training.data.readers.columns import column_name, has_label
from training.data.readers.records import MAX_BYTES, ReadOptions, Record, record_of

_SPACE = re.compile(r"(?:[\s\ufeff]++|```\w*)*+")  # rows copied from a chat come in a code fence
_MARKS = ({"resourceSpans"}, {"observations", "scores"}, {"luis_schema_version"})
_DECODER = json.JSONDecoder(
    parse_int=lambda digits: int(digits) if len(digits) < 20 else digits,
    parse_float=str,  # as it was written, so the label 1.10 is not 1.1
    parse_constant=lambda _: None,
)


def _json_values(path: Path) -> Iterator[tuple[int, Any]]:
    """Yield every top-level value and its line. This reads JSON and JSON Lines alike.

    Lines are streamed until a value goes on past its line. The rest is then read at once.
    ijson would stream that too, but its errors name no line and it refuses Python's NaN.
    """
    lines = read_lines(path)
    for line, text in enumerate(lines, 1):
        start = 0
        while (end := _SPACE.match(text, start).end()) < len(text):  # type: ignore[union-attr]
            line += text.count("\n", start, end)
            try:
                value, start = _DECODER.raw_decode(text, end)
            except json.JSONDecodeError as error:
                if error.pos >= len(text) and (more := next(lines, "")):
                    check_size(path, MAX_BYTES)
                    text, start = "".join([text, more, *lines]), end
                    continue
                # An object that is cut short is only noticed on the line after it.
                if text[end] != "{" or path.suffix.lower() == ".json":
                    line += text.count("\n", end, error.pos)
                problem = f"not valid JSON ({error.msg}). Mend or remove that line."
                raise InputError(f"{path}, line {line}: {problem}") from error
            except RecursionError as error:
                raise InputError(f"{path}, line {line}: nested too deeply. Flatten it.") from error
            yield line, value
            line += text.count("\n", end, start)


def json_records(path: Path, options: ReadOptions, warn: Warn) -> Iterator[Record]:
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
