"""From a file of any kind, and from any tool, to records with our own column names."""

from collections.abc import Callable, Iterator
from pathlib import Path

from router_model.errors import InputError
from training.data.importers.by_content import imported
from training.data.importers.intent_lists import yaml_records
from training.data.readers.json_files import json_records
from training.data.readers.records import ReadOptions, Record
from training.data.readers.tables import csv_records, parquet_records, xlsx_records

YAML = (".yaml", ".yml")
READERS: dict[str, Callable[[Path, ReadOptions], Iterator[Record]]] = {
    ".jsonl": json_records,
    ".ndjson": json_records,
    ".json": json_records,
    ".csv": csv_records,
    ".tsv": csv_records,
    ".xlsx": xlsx_records,
    ".parquet": parquet_records,
    **dict.fromkeys(YAML, yaml_records),
}


def read_records(path: Path, options: ReadOptions) -> Iterator[Record]:
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(
            f"{path}: not a kind of log that can be read. Save it as one of {', '.join(READERS)}."
        )
    return imported(path, reader(path, options), options)
