"""From a file of any kind, and from any tool, to records with our own column names."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from router_model.errors import InputError, Warn
from router_model.text.spreadsheet import as_written
from training.data.importers import intent_lists, label_studio, opentelemetry, platforms
from training.data.importers.nested import (
    ABSENT,
    at_path,
    mapping,
    objects,
    request_in,
    requests_in,
)
from training.data.importers.traces import NO_REQUEST
from training.data.readers import columns
from training.data.readers.json_files import json_records
from training.data.readers.records import ReadOptions, Record, is_raw_json, peek
from training.data.readers.tables import csv_records, parquet_records, xlsx_records

YAML = (".yaml", ".yml")
READERS: dict[str, Callable[[Path, ReadOptions, Warn], Iterator[Record]]] = {
    ".jsonl": json_records,
    ".ndjson": json_records,
    ".json": json_records,
    ".csv": csv_records,
    ".tsv": csv_records,
    ".xlsx": xlsx_records,
    ".parquet": parquet_records,
    **dict.fromkeys(YAML, intent_lists.yaml_records),
}
# A row with one of these is an ordinary one, whatever else it holds. Traces use the other two.
_PLAIN_REQUEST = {*columns.TEXT, "messages"} - {"input", "request"}
# Each returns None for a record that is not its tool's.
_IMPORTERS = (
    intent_lists.from_project,
    intent_lists.from_route,
    label_studio.from_task,
    platforms.from_mlflow,
    platforms.from_langsmith,
    platforms.from_langfuse,
)


def read_records(path: Path, options: ReadOptions, warn: Warn) -> Iterator[Record]:
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(
            f"{path}: not a kind of log that can be read. Save it as one of {', '.join(READERS)}."
        )
    return _imported(path, reader(path, options, warn), options, warn)


def _imported(
    file: Path, records: Iterator[Record], options: ReadOptions, warn: Warn
) -> Iterator[Record]:
    """A path counts in the files that have it, so exports and plain logs can be given together."""
    _, first, records = peek(bool, records)
    if first is None:
        return
    if opentelemetry.is_export(first):
        records = opentelemetry.from_export(records)
    records = platforms.from_langfuse_table(first, records)
    paths = {}
    for name, path in options.paths.items():
        found, _, records = peek(partial(_has, path), records)
        if found:
            paths[name] = path
        else:
            warn(f'{file}: no row has "{path}", so --field {name} is not used there.')
    pairs: Iterable[tuple[Record, Record]]
    if label_studio.is_flat_export(first):
        whole = list(records)  # a later annotation overrules an earlier one
        label = paths.pop("agent", None)
        annotations = label_studio.from_flat_export(whole, label, is_json=_is_json(file))
        pairs = zip(whole, annotations, strict=True)
    else:
        convert = partial(_converted, file=file, finds_request="text" not in paths)
        pairs = ((original, made) for original in records for made in convert(original))
    for original, record in pairs:
        yield from _with_paths(record, original.values, paths)


def _is_json(file: Path) -> bool:
    return file.suffix.lower() in (".json", ".jsonl", ".ndjson")


def _has(path: str, record: Record) -> bool:
    return at_path(record.values, path) is not ABSENT


def _converted(record: Record, file: Path, *, finds_request: bool) -> list[Record]:
    if "feedback_at" in record.values and not _is_json(file):
        # Our own export, whose cells were kept from being formulas.
        values = {k: as_written(v) if isinstance(v, str) else v for k, v in record.values.items()}
        return [replace(record, values=values)]
    if _PLAIN_REQUEST.isdisjoint(record.values):
        exported = _unwrapped(record)
        for importer in _IMPORTERS:
            if (made := importer(exported)) is not None:
                return made
    record = intent_lists.from_utterance(record)
    return [_with_body_read(record) if finds_request else record]


def _unwrapped(record: Record) -> Record:
    """A download has its trace under that name, and so has a row of MLflow's table."""
    if not (trace := mapping(record.values.get("trace"))):
        return record
    # Langfuse lists the observations in both places, and their inputs only outside the trace.
    outer = {"observations": found} if (found := record.values.get("observations")) else {}
    return Record(record.place, record.values | trace | outer)


def _with_body_read(record: Record) -> Record:
    """A row may be a vendor's whole request, or hold one in place of its text."""
    values = record.values
    if values.get("messages"):
        return record
    given = next((values[name] for name in columns.TEXT if name in values), None)
    if not columns.has_request(values):
        request = _body_in(values)
    elif isinstance(given, dict) or (isinstance(given, list) and objects(given)):
        request = request_in(values)
    else:
        # A person may paste JSON as well, so only a conversation is taken out of a string.
        request = _body_in(given) if is_raw_json(given) else {}
    if not request:
        return record
    if values.keys() & columns.SESSION:
        request.pop("session_id", None)
    read = {"text": request.get("text"), "messages": request.get("messages")}
    return replace(record, values=request | values | read)


def _body_in(value: Any) -> dict[str, Any]:
    return request if "messages" in (request := request_in(value)) else {}


def _with_paths(
    record: Record, original: dict[str, Any], paths: dict[str, str]
) -> Iterator[Record]:
    if not (paths and record.values):
        yield record
        return
    found = {name: at_path(original, path) for name, path in paths.items()}
    values = record.values | {name: None if one is ABSENT else one for name, one in found.items()}
    if ("text" if record.skipped_for == NO_REQUEST else "agent") in paths:
        record = replace(record, skipped_for="")
    if "agent" in paths:  # the user vouches for it
        record = replace(record, label_source=f'the field "{paths["agent"]}"', guessed=False)
    requests = requests_in(values["text"]) if "text" in paths else [values]
    for number, request in enumerate(requests, 1):
        words = {key: request.get(key) for key in ("text", *columns.MESSAGES) if "text" in paths}
        place = record.place + f", example {number}" * (len(requests) > 1)
        yield replace(record, place=place, values=values | words)
