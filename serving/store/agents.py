"""The agents that were added to the running service, and what all agents' names last meant."""

import json
import time
from collections.abc import Callable
from contextlib import suppress

import yaml
from pydantic import TypeAdapter

from router_model import RequestError, Router
from router_model.agents.capabilities import Capability
from router_model.agents.labels import Labels
from router_model.bundle.contents import Agent
from router_model.routing.overlay import MAX_ADDED
from server_platform.sqlite_file import StoreUnavailable
from serving.store.database import Connection, Store

_CAPABILITY = TypeAdapter(Capability)


def put(store: Store, file: Capability) -> None:
    with store.writing() as connection:
        query = "SELECT count(*) FROM agents WHERE name <> ?"
        if connection.execute(query, (file.name,)).fetchone()[0] >= MAX_ADDED:
            raise RequestError(f"{MAX_ADDED:,} agents have been added. Delete some first.")
        connection.execute(
            "INSERT INTO agents VALUES (?, ?, ?) "
            "ON CONFLICT (name) DO UPDATE SET at = excluded.at, file = excluded.file",
            (file.name, time.time(), _CAPABILITY.dump_json(file).decode()),
        )


def delete(store: Store, name: str) -> bool:
    with store.writing() as connection:
        return bool(connection.execute("DELETE FROM agents WHERE name = ?", (name,)).rowcount)


def fingerprint(store: Store) -> tuple[object, ...]:
    """This value changes whenever the agents do."""
    with store.reading() as connection:
        return tuple(connection.execute("SELECT count(*), sum(at), max(at) FROM agents").fetchone())


def load_all(store: Store) -> list[Capability]:
    with store.reading() as connection:
        rows = connection.execute("SELECT file FROM agents ORDER BY name").fetchall()
    return [_CAPABILITY.validate_json(text) for (text,) in rows]


class VectorCache:
    """The embeddings of added agents, for all workers. A store that fails only costs time."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._used: set[str] = set()

    def get(self, key: str, compute: Callable[[], bytes]) -> bytes:
        self._used.add(key)
        with suppress(StoreUnavailable), self._store.reading() as connection:
            query = "SELECT vectors FROM agent_vectors WHERE digest = ?"
            if row := connection.execute(query, (key,)).fetchone():
                return bytes(row[0])
        vectors = compute()
        with suppress(StoreUnavailable), self._store.writing(synced=False) as connection:
            query = "INSERT INTO agent_vectors VALUES (?, ?) ON CONFLICT DO NOTHING"
            connection.execute(query, (key, vectors))
        return vectors

    def prune(self) -> None:
        """Each model has its own. It leaves room for a shadow's, and for a rolling upgrade."""
        with suppress(StoreUnavailable):
            with self._store.reading() as connection:
                stored = {key for (key,) in connection.execute("SELECT digest FROM agent_vectors")}
            if len(stored) > 3 * len(self._used):
                with self._store.writing(synced=False) as connection:
                    query = "DELETE FROM agent_vectors WHERE digest = ?"
                    connection.executemany(query, list(zip(stored - self._used)))


def export(store: Store) -> str:
    """Write the agents as one capability file, for `train --agents`."""
    files = load_all(store)
    entries = [_CAPABILITY.dump_python(file, mode="json", exclude_defaults=True) for file in files]
    return yaml.safe_dump({"agents": entries}, allow_unicode=True, sort_keys=False)


def remember_names(connection: Connection, router: Router) -> None:
    """With these, `export` needs no model."""
    names = router.policy.labels
    gone = sorted(names.unavailable())
    known = {*(agent.name for agent in router.agents), *router.policy.rules.agents, *gone}
    rows = [
        (
            name,
            json.dumps(names.aliases_of(name)),
            json.dumps([old for old in gone if name in names.successors(old)]),
            int(not names.is_retired(name)),
        )
        for name in names.agents_meant(known)
    ]
    connection.execute("DELETE FROM agent_names")
    connection.executemany("INSERT INTO agent_names VALUES (?, ?, ?, ?)", rows)


def recall_names(store: Store) -> Labels:
    with store.reading() as connection:
        rows = connection.execute("SELECT * FROM agent_names").fetchall()
    return Labels(
        Agent(name, aliases=json.loads(aliases), replaces=json.loads(replaces), enabled=enabled > 0)
        for name, aliases, replaces, enabled in rows
    )
