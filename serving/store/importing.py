"""Requests from logs, labelled or not, put before the console's reviewers."""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import Protocol

from router_model import Router, RouteRequest
from router_model.bundle.contents import Bundle
from router_model.text.normalisation import digest
from serving.store import agents, embeddings, labels
from serving.store.database import Connection, Store, is_masked, rows_for
from serving.store.decisions import DecisionRow, decision_row, forgotten_at, insert
from serving.store.embeddings import TOP_K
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
    def by_caller(self) -> bool: ...
    @property
    def random_sample(self) -> bool: ...
    @property
    def feedback_at(self) -> datetime | None: ...

    def request(self) -> RouteRequest: ...


@dataclass
class Imported:
    rows: int = 0  # read so far
    added: int = 0
    forgotten: int = 0  # rows that were left out, since their session or user was deleted
    by_person: int = 0  # labels that were added
    by_model: int = 0


@dataclass(frozen=True)
class _ImportedRow:
    decision_id: str
    request: RouteRequest
    stored: StoredRequest
    label: labels.Label | None


def import_rows(
    store: Store, bundle: Bundle, rows: Iterable[LogRow], *, masked: bool = False
) -> Iterator[Imported]:
    """Yield the running totals after each batch. What one run has saved, the next skips."""
    router, totals, masked = Router(bundle), Imported(), is_masked(store, asked=masked)
    with store.writing(timeout_s=_LOCK_TIMEOUT_S) as connection:
        agents.remember_names(connection, router)
    identified = _with_ids(rows, masked, bundle.context_fields)
    while batch := list(islice(identified, _BATCH)):
        _import_batch(store, bundle, router, batch, totals)
        yield totals


def _with_ids(
    rows: Iterable[LogRow], masked: bool, fields: Sequence[str]
) -> Iterator[_ImportedRow]:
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
            stored = to_stored(request, masked=masked, fields=fields)
            key = digest(f"{stored.content} {stored.session_id}")
            [(times,)] = seen.execute(f"{count} RETURNING times", (key,))
            yield _ImportedRow(f"i-{digest(f'{key} {times}')}", request, stored, _label_of(row))


def _label_of(row: LogRow) -> labels.Label | None:
    if not row.agent:
        return None
    at = row.feedback_at.timestamp() if row.feedback_at else None
    sampled = row.random_sample and not row.by_model
    return labels.Label(
        row.agent, row.by_model, sampled, imported=True, at=at, by_caller=row.by_caller
    )


def _import_batch(
    store: Store, bundle: Bundle, router: Router, batch: Sequence[_ImportedRow], totals: Imported
) -> None:
    """A row is routed if the store lacks it, or holds another model's answer or other columns."""
    version = router.manifest.model_version
    with store.reading() as connection:
        versions = _stored_versions(connection, batch)
        changed = [
            row
            for row in _not_forgotten(connection, batch)
            if versions.get(row.decision_id) != (version, row.stored.user_id, row.stored.incumbent)
            or _has_new_label(connection, row)
        ]
    decided: dict[str, DecisionRow] = {}
    embedded: dict[str | None, embeddings.Embedded] = {}
    for row in changed:
        decision = replace(router.route(row.request), decision_id=row.decision_id)
        decided[row.decision_id] = decision_row(row.stored, decision, time.time())
        if row.stored.shape not in embedded:
            embedded[row.stored.shape] = embeddings.embed(bundle, router, row.stored, decision)
    with store.writing(timeout_s=_LOCK_TIMEOUT_S, synced=False) as connection:
        # Another import, or a deletion, may have come meanwhile.
        versions, kept = _stored_versions(connection, batch), _not_forgotten(connection, batch)
        changed = [row for row in kept if row.decision_id in decided]
        insert(connection, [decided[row.decision_id] for row in changed], imported=True)
        for row in changed:
            if row.label and _has_new_label(connection, row):
                labels.add(connection, row.stored, row.label, row.decision_id)
                totals.by_model += row.label.by_model
                totals.by_person += not row.label.by_model
        embeddings.save(connection, router, list(embedded.values()))
    totals.rows += len(batch)
    totals.forgotten += len(batch) - len(kept)
    totals.added += sum(row.decision_id not in versions for row in changed)


def _stored_versions(
    connection: Connection, batch: Sequence[_ImportedRow]
) -> dict[str, tuple[str, ...]]:
    query = "SELECT decision_id, model_version, user_id, incumbent FROM decisions"
    ids = [row.decision_id for row in batch]
    found = rows_for(connection, f"{query} WHERE decision_id IN ({{}})", ids)
    return {decision_id: tuple(rest) for decision_id, *rest in found}


def _not_forgotten(connection: Connection, batch: Sequence[_ImportedRow]) -> list[_ImportedRow]:
    """An exported log names a masked id by its digest, which must not be masked again."""
    ids = (row.request.model_dump(include={"session_id", "user_id"}) for row in batch)
    given = [row.stored._replace(**own) for row, own in zip(batch, ids, strict=True)]
    times = (forgotten_at(connection, one) for one in (given, [one.stored for one in batch]))
    return [row for row, *gone in zip(batch, *times, strict=True) if not any(gone)]


def _has_new_label(connection: Connection, row: _ImportedRow) -> bool:
    if not (label := row.label):
        return False
    latest = connection.execute(
        "SELECT agent, sampled FROM labels WHERE decision_id = ? AND by_model = ? AND imported = 1 "
        "ORDER BY id DESC LIMIT 1",
        (row.decision_id, int(label.by_model)),
    ).fetchone()
    return not latest or tuple(latest) != (label.agent, label.sampled)
