"""CSV, TSV, xlsx and Parquet as records."""

import csv
import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from router_model.config.files import read_bytes, read_lines
from router_model.errors import InputError, Warn
from training.data.readers.columns import KNOWN, column_name, has_label
from training.data.readers.records import MAX_BYTES, ReadOptions, Record, record_of

HEADER_WITHIN = 100  # rows
_HEADER_LENGTH = 1 << 16  # characters

_Cells = tuple[str, Sequence[str]]  # a place, and the row there


def _header_rank(cells: Sequence[str], options: ReadOptions) -> tuple[bool, bool, int]:
    names = [column_name(cell[:100]) for cell in cells]
    # In LangSmith's export, the request lies inside "inputs".
    has_request = options.names_request(names) or "inputs" in names
    return has_request, has_label(names), len(KNOWN.intersection(names))


def _table(rows: Iterator[_Cells], options: ReadOptions) -> Iterator[Record] | None:
    """Return the records below the header, or None if there is no header."""
    top = list(islice(rows, HEADER_WITHIN))
    ranks = [_header_rank(cells, options)[:2] for _, cells in top]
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
        # Rows that were copied from a chat end with a code fence.
        if "".join(cells).strip() not in ("", "```") and not repeats_header:
            yield Record(place, dict.fromkeys(names, "") | dict(zip(names, cells, strict=False)))


def _no_header(path: Path, first_row: str) -> InputError:
    return InputError(
        f'{path}: found no header with a "text" or "messages" column in the first '
        f'{HEADER_WITHIN} rows, which begin with "{first_row.strip()[:200]}". '
        'Name the columns "text" and "agent", or use --field text=NAME.'
    )


def csv_records(path: Path, options: ReadOptions, warn: Warn) -> Iterator[Record]:
    lines = read_lines(path)
    csv.field_size_limit(MAX_BYTES)
    top = list(islice(lines, HEADER_WITHIN))

    def fit(separator: str) -> tuple[bool, bool, int]:
        rows = (next(csv.reader([line[:_HEADER_LENGTH]], delimiter=separator), []) for line in top)
        return max((_header_rank(cells, options) for cells in rows), default=(False, False, 0))

    separator = max("\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|", key=fit)
    records = _table(_csv_rows(path, chain(top, lines), separator), options)
    if records is None:
        raise _no_header(path, next(filter(str.strip, top), ""))
    return records


def _csv_rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[_Cells]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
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


def xlsx_records(path: Path, options: ReadOptions, warn: Warn) -> Iterator[Record]:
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
    tables = {title: _table(iter(rows), options) for title, rows in sheets.items() if rows}
    if not any(tables.values()):
        rows = (", ".join(cells) for rows in sheets.values() for _, cells in rows if any(cells))
        raise _no_header(path, next(rows, ""))
    for title, records in tables.items():
        if records is None:
            warn(f'{path}: sheet "{title}" has no "text" column, and was not read.')
        yield from records or ()


def parquet_records(path: Path, options: ReadOptions, warn: Warn) -> Iterator[Record]:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20)
        rows = chain.from_iterable(batch.to_pylist() for batch in file.iter_batches(4096))
        for number, row in enumerate(rows, 1):
            yield record_of(f"{path}, row {number}", row)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path}: not a readable Parquet file. Export it again.") from error
