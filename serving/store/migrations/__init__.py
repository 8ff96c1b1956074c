"""What creates a store, or upgrades one of an older format. A released script is never edited."""

from importlib.resources import files
from typing import Any

from router_model import InputError
from router_model.schema.identity import in_context, request_key
from server_platform.sqlite_file import Format
from serving.store.stored_request import StoredRequest


def _format(*scripts: str) -> Format:
    texts = [files(__package__).joinpath(name).read_text("utf-8") for name in scripts]
    return Format(name="decision store", application_id=int.from_bytes(b"RRDS"), scripts=texts)


SQLITE_FORMAT = _format("schema_1.sql", "schema_2.sql", "schema_3.sql", "schema_4.sql")
POSTGRES_FORMAT = _format("postgres_1.sql", "postgres_2.sql", "postgres_3.sql")
POSTGRES_SCHEMA = "reach_router"


def migrate_postgres(connection: Any, *, create: bool) -> None:
    if not connection.execute("SELECT to_regclass('format')").fetchone()[0]:
        if not create:
            raise InputError("That database holds no decision store. Check the URL.")
        if not connection.execute("SELECT current_schema()").fetchone()[0]:
            connection.execute(f"CREATE SCHEMA {POSTGRES_SCHEMA}")
        connection.execute("CREATE TABLE format AS SELECT 0 AS version")
    (version,) = connection.execute("SELECT version FROM format").fetchone()
    for script in POSTGRES_FORMAT.pending(version, "The database holds"):
        connection.execute(script)
        connection.execute("UPDATE format SET version = version + 1")


def add_request_keys(connection: Any) -> None:
    """Finish the step to format 4, or 3 in PostgreSQL, with the digests that SQL cannot compute."""
    if not connection.execute("UPDATE state SET has_keys = 1 WHERE has_keys = 0").rowcount:
        return  # another process was quicker
    query, last = "SELECT * FROM decisions WHERE id > ? ORDER BY id LIMIT 1000", 0
    while rows := connection.execute(query, (last,)).fetchall():
        stored = ((StoredRequest.from_row(row), row["id"]) for row in rows)
        keys = [
            (request_key(in_context(one.turns(), one.current_agent())), at) for one, at in stored
        ]
        connection.executemany("UPDATE decisions SET content = ? WHERE id = ?", keys)
        last = rows[-1]["id"]
    connection.execute(
        "INSERT INTO requests SELECT shape, content, count(*), max(worth) FROM decisions "
        "WHERE shape IS NOT NULL GROUP BY shape, content"
    )
