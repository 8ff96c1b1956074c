"""Each file format as a stream of records: a place, and values by column name."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from router_model.errors import InputError
from router_model.files import read_bytes, read_text
from training.logs.columns import KNOWN, column_name, has_label, has_request

MAX_BYTES = 1 << 30
HEADER_WITHIN = 100  # rows

Warn = Callable[[str], None]
_Cells = tuple[str, Sequence[str]]  # a place, and the row there


@dataclass(frozen=True, slots=True)
class Record:
    place: str
    values: dict[str, Any]


def read_records(path: Path, warn: Warn) -> Iterator[Record]:
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(
            f"{path}: not a kind of log that can be read. Save it as one of {', '.join(READERS)}."
        )
    return reader(path, warn)


def _record(place: str, values: Any) -> Record:
    if not isinstance(values, dict):
        raise InputError(f'{place}: expected an object such as {{"text": "...", "agent": "..."}}.')
    named = {column_name(key): value for key, value in values.items()}
    # "text" wins over "Text" when a row has both.
    return Record(place, named | {key: values[key] for key in KNOWN.intersection(values)})


_SPACE = re.compile(r"[\s\ufeff]*")
# Numbers stay as they were written, so the label 1.10 is not 1.1.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def _json_values(path: Path) -> Iterator[tuple[int, Any]]:
    """Every top-level value and its line. This reads JSON and JSON Lines alike."""
    text = read_text(path, MAX_BYTES)
    line, counted, position = 1, 0, 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        line += text.count("\n", counted, space.end())
        counted = space.end()
        try:
            value, position = _DECODER.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            # An object that is cut short is only noticed on the line after it.
            at = line if text[counted] == "{" and path.suffix.lower() != ".json" else error.lineno
            raise InputError(
                f"{path}, line {at}: not valid JSON ({error.msg}). Mend or remove that line."
            ) from error
        except RecursionError as error:
            raise InputError(f"{path}, line {line}: nested too deeply. Flatten it.") from error
        yield line, value


def _json(path: Path, warn: Warn) -> Iterator[Record]:
    for line, value in _json_values(path):
        rows = _wrapped_rows(value) if isinstance(value, dict) else value
        if isinstance(rows, list):
            for number, row in enumerate(rows, 1):
                yield _record(f"{path}, row {number}", row)
        else:
            yield _record(f"{path}, line {line}", value)


def _wrapped_rows(value: dict[str, Any]) -> list[Any] | None:
    """The rows of an export such as {"total": 2, "data": [...]}."""
    names = [column_name(key) for key in value]
    if has_request(names) or has_label(names):
        return None
    lists = [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    return lists[0] if len(lists) == 1 else None


def _header_rank(cells: Sequence[str]) -> tuple[bool, bool, int]:
    names = [column_name(cell[:100]) for cell in cells]
    return has_request(names), has_label(names), len(KNOWN.intersection(names))


def _table(rows: Iterator[_Cells]) -> Iterator[Record] | None:
    """The records below the header, or None if there is no header."""
    top = list(islice(rows, HEADER_WITHIN))
    ranks = [_header_rank(cells)[:2] for _, cells in top]
    if not ranks or not max(ranks)[0]:
        return None
    start = ranks.index(max(ranks))
    place, header = top[start]
    names = [column_name(cell) for cell in header]
    for name in KNOWN.intersection(names):
        if names.count(name) > 1:
            raise InputError(f'{place}: two columns are named "{name}". Rename one.')
    return _below_header(names, chain(top[start + 1 :], rows))


def _below_header(names: list[str], rows: Iterable[_Cells]) -> Iterator[Record]:
    for place, cells in rows:
        if any(cell.strip() for cell in cells[len(names) :]):
            raise InputError(
                f"{place}: {len(cells)} cells, but the header has {len(names)}. "
                "Put quotes around a text that holds the separator."
            )
        repeats_header = all(
            column_name(cell[:100]) == name for cell, name in zip(cells, names, strict=False)
        )
        if any(cell.strip() for cell in cells) and not repeats_header:
            yield Record(place, dict.fromkeys(names, "") | dict(zip(names, cells, strict=False)))


def _no_header(path: Path) -> InputError:
    return InputError(
        f'{path}: found no header with a "text" or "messages" column in the first '
        f'{HEADER_WITHIN} rows. Name the columns "text" and "agent".'
    )


def _csv(path: Path, warn: Warn) -> Iterator[Record]:
    text = read_text(path, MAX_BYTES)
    csv.field_size_limit(MAX_BYTES)
    top = text[: 1 << 20].splitlines()[:HEADER_WITHIN]

    def fit(separator: str) -> tuple[bool, bool, int]:
        rows = (next(csv.reader([line], delimiter=separator), []) for line in top)
        return max(map(_header_rank, rows), default=(False, False, 0))

    separator = max("\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|", key=fit)
    records = _table(_csv_rows(path, text, separator))
    if records is None:
        raise _no_header(path)
    return records


def _csv_rows(path: Path, text: str, separator: str) -> Iterator[_Cells]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for cells in reader:
            yield f"{path}, line {line}", cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quote is not closed, or text follows it ({error}). "
            "Put quotes around the whole cell, and double the quotes inside it."
        ) from error


def _cell_text(cell: Any) -> str:
    if cell.value is None:
        return ""
    if type(cell.value) is int and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))  # the number 1, shown as 001
    return str(cell.value)


def _xlsx(path: Path, warn: Warn) -> Iterator[Record]:
    import openpyxl

    data = io.BytesIO(read_bytes(path, MAX_BYTES))
    with suppress(zipfile.BadZipFile):
        if sum(entry.file_size for entry in zipfile.ZipFile(data).infolist()) > MAX_BYTES:
            raise InputError(f"{path}: unpacks to more than {MAX_BYTES >> 20} MB. Split it.")
    sheets: dict[str, list[_Cells]] = {}
    try:
        for sheet in openpyxl.load_workbook(data, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs record a wrong size, which would hide rows
            sheets[sheet.title] = [
                (f'{path}, sheet "{sheet.title}", row {number}', [_cell_text(c) for c in row])
                for number, row in enumerate(sheet.iter_rows(), 1)
            ]
    except Exception as error:  # openpyxl lets the errors of zip, zlib and XML through
        raise InputError(f"{path}: not a readable workbook. Save it again as .xlsx.") from error
    tables = {title: _table(iter(rows)) for title, rows in sheets.items() if rows}
    if not any(tables.values()):
        raise _no_header(path)
    for title, records in tables.items():
        if records is None:
            warn(f'{path}: sheet "{title}" has no "text" column, and was not read.')
        yield from records or ()


def _parquet(path: Path, warn: Warn) -> Iterator[Record]:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(read_bytes(path, MAX_BYTES)))
        rows = chain.from_iterable(batch.to_pylist() for batch in file.iter_batches(4096))
        for number, row in enumerate(rows, 1):
            yield _record(f"{path}, row {number}", row)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path}: not a readable Parquet file. Export it again.") from error


READERS: dict[str, Callable[[Path, Warn], Iterator[Record]]] = {
    ".jsonl": _json,
    ".ndjson": _json,
    ".json": _json,
    ".csv": _csv,
    ".tsv": _csv,
    ".xlsx": _xlsx,
    ".parquet": _parquet,
}
