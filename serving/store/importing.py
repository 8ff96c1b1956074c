"""Requests from logs, labelled or not, put before the console's reviewers."""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import Protocol

from router_model import Decision, RouteRequest
from router_model.bundle.contents import Bundle
from router_model.text.normalisation import digest
from serving.store import agent_names, embeddings, labels
from serving.store.database import Connection, Store, placeholders
from serving.store.decisions import decision_row, insert
from serving.store.embeddings import TOP_K, Embedder
from serving.store.stored_request import StoredRequest, to_stored

_BATCH = 200  # rows, so that a running service never waits long for the lock
_LOCK_TIMEOUT_S = 30


class LogRow(Protocol):
    @property
    def agent(self) -> str: ...
    @property
    def session_id(self) -> str: ...
    @property
    def by_model(self) -> bool: ...
    @property
    def random_sample(self) -> bool: ...
    @property
    def feedback_at(self) -> datetime | None: ...

    def request(self) -> RouteRequest: ...


@dataclass
class Imported:
    rows: int = 0  # read so far
    added: int = 0  # the store held the others already
    by_person: int = 0  # labels that were added
    by_model: int = 0


@dataclass(frozen=True)
class _Entry:
    decision_id: str
    request: RouteRequest
    stored: StoredRequest
    label: labels.Label | None


def import_rows(
    store: Store, bundle: Bundle, rows: Iterable[LogRow], *, masked: bool = False
) -> Iterator[Imported]:
    """Yield the running totals after each batch. What one run has saved, the next skips."""
    embedder, totals = Embedder(bundle), Imported()
    with store.writing(timeout_s=_LOCK_TIMEOUT_S) as connection:
        agent_names.remember(connection, embedder.router)
    entries = _entries(rows, masked)
    while batch := list(islice(entries, _BATCH)):
        _import_batch(store, embedder, batch, totals, masked)
        yield totals


def _entries(rows: Iterable[LogRow], masked: bool) -> Iterator[_Entry]:
    """An id follows from the request and from how often it came before.

    So a log that has grown, or gained labels, adds only what is new, and a frequent request keeps
    its weight in the random sample. The counts lie in a temporary file, to keep memory flat.
    """
    with closing(sqlite3.connect("")) as seen:
        seen.execute("CREATE TABLE seen (key TEXT PRIMARY KEY, times INTEGER) WITHOUT ROWID")
        count = "INSERT INTO seen VALUES (?, 1) ON CONFLICT DO UPDATE SET times = times + 1"
        for row in rows:
            own = {"session_id": row.session_id or None, "top_k": TOP_K}
            request = row.request().model_copy(update=own)
            stored = to_stored(request, masked=masked)
            key = digest(f"{stored.content()} {stored.session_id}")
            [(times,)] = seen.execute(f"{count} RETURNING times", (key,))
            yield _Entry(f"i-{digest(f'{key} {times}')}", request, stored, _label_of(row))


def _label_of(row: LogRow) -> labels.Label | None:
    if not row.agent:
        return None
    at = row.feedback_at.timestamp() if row.feedback_at else None
    sampled = row.random_sample and not row.by_model
    return labels.Label(row.agent, row.by_model, sampled, imported=True, at=at)


def _import_batch(
    store: Store, embedder: Embedder, batch: Sequence[_Entry], totals: Imported, masked: bool
) -> None:
    router = embedder.router
    with store.reading() as connection:
        new = _new(connection, batch)
        labelled = [entry for entry in batch if _has_new_label(connection, entry)]
        unread = _unread(connection, batch, router.manifest.model_version)
    decisions: dict[str, Decision] = {}
    embedded: dict[str | None, embeddings.Embedded] = {}
    for entry in {entry.decision_id: entry for entry in (*new, *labelled, *unread)}.values():
        decision = replace(router.route(entry.request), decision_id=entry.decision_id)
        decisions[entry.decision_id] = decision
        if entry.stored.shape not in embedded:
            embedded[entry.stored.shape] = embedder.embed(entry.stored, decision)
    now = time.time()
    with store.writing(timeout_s=_LOCK_TIMEOUT_S, synced=False) as connection:
        new = _new(connection, new)  # another import may have been quicker
        rows = [
            decision_row(one.request, decisions[one.decision_id], now, masked=masked) for one in new
        ]
        insert(connection, rows, imported=True)
        for entry in labelled:
            if entry.label and _has_new_label(connection, entry):
                labels.add(connection, entry.stored, entry.label, entry.decision_id)
                totals.by_model += entry.label.by_model
                totals.by_person += not entry.label.by_model
        embeddings.save(connection, router, list(embedded.values()))
    totals.rows += len(batch)
    totals.added += len(new)


def _new(connection: Connection, batch: Sequence[_Entry]) -> list[_Entry]:
    ids = [entry.decision_id for entry in batch] or [""]
    query = f"SELECT decision_id FROM decisions WHERE decision_id IN ({placeholders(ids)})"
    held = {decision_id for (decision_id,) in connection.execute(query, ids)}
    return [entry for entry in batch if entry.decision_id not in held]


def _unread(connection: Connection, batch: Sequence[_Entry], version: str) -> list[_Entry]:
    """Return the entries that this model has not embedded."""
    shapes = [entry.stored.shape for entry in batch]
    query = f"SELECT shape, model_version FROM embeddings WHERE shape IN ({placeholders(shapes)})"
    read = {shape for shape, model in connection.execute(query, shapes) if model == version}
    return [entry for entry in batch if entry.stored.shape not in read]


def _has_new_label(connection: Connection, entry: _Entry) -> bool:
    if not (label := entry.label):
        return False
    latest = connection.execute(
        "SELECT agent, sampled FROM labels WHERE decision_id = ? AND by_model = ? AND imported = 1 "
        "ORDER BY id DESC LIMIT 1",
        (entry.decision_id, int(label.by_model)),
    ).fetchone()
    return not latest or tuple(latest) != (label.agent, label.sampled)
