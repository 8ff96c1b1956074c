"""The capability files of agents that were added to the running service."""

import time

import yaml
from pydantic import TypeAdapter

from router_model import RequestError
from router_model.agents.capabilities import Capability
from router_model.routing.overlay import MAX_ADDED
from serving.store.database import Store

_FILE = TypeAdapter(Capability)


def put(store: Store, file: Capability) -> None:
    with store.writing() as connection:
        query = "SELECT count(*) FROM agents WHERE name <> ?"
        if connection.execute(query, (file.name,)).fetchone()[0] >= MAX_ADDED:
            raise RequestError(f"{MAX_ADDED:,} agents have been added. Delete some first.")
        connection.execute(
            "INSERT INTO agents VALUES (?, ?, ?) "
            "ON CONFLICT (name) DO UPDATE SET at = excluded.at, file = excluded.file",
            (file.name, time.time(), _FILE.dump_json(file).decode()),
        )


def delete(store: Store, name: str) -> bool:
    with store.writing() as connection:
        return bool(connection.execute("DELETE FROM agents WHERE name = ?", (name,)).rowcount)


def stamp(store: Store) -> tuple[object, ...]:
    """Changes whenever the agents do."""
    with store.reading() as connection:
        return tuple(connection.execute("SELECT count(*), sum(at), max(at) FROM agents").fetchone())


def added(store: Store) -> list[Capability]:
    with store.reading() as connection:
        rows = connection.execute("SELECT file FROM agents ORDER BY name").fetchall()
    return [_FILE.validate_json(text) for (text,) in rows]


def exported(store: Store) -> str:
    """As a capability file for `train --agents`."""
    files = [_FILE.dump_python(file, mode="json") for file in added(store)]
    listed = [{key: value for key, value in file.items() if value} for file in files]
    return yaml.safe_dump({"agents": listed}, allow_unicode=True, sort_keys=False)
