"""Opening the store."""

from importlib.resources import files
from pathlib import Path

from router_model.sqlite_file import Format, SqliteFile

FORMAT = Format(
    name="decision store",
    application_id=int.from_bytes(b"RRDS"),
    scripts=[files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")],
)


def open_store(path: Path, *, create: bool = False) -> SqliteFile:
    return SqliteFile(path, FORMAT, create=create)
