"""Several reviewers at once: each gets requests of their own, and none overwrites in silence."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from server_platform.sqlite_file import StoreUnavailable
from serving.api.feedback import require_requests
from serving.console.view import Json
from serving.store import labels
from serving.store.database import Connection, Store

_CLAIM_S = 180
_TRIES = 3


def with_claims(
    store: Store, reviewer: str, find: Callable[[set[str]], list[Json]], claimed: int
) -> Json:
    """`find` gives cards without some shapes. The first `claimed` become this reviewer's."""
    for _ in range(_TRIES):
        with store.reading() as connection:
            taken = _taken(connection, reviewer)
        free = cards = find(taken)
        # A locked store can still be read.
        with suppress(StoreUnavailable), store.writing(synced=False) as connection:
            taken, now = _taken(connection, reviewer), time.time()
            free = [card for card in cards if taken.isdisjoint(_shapes([card]))]
            query = "DELETE FROM claims WHERE reviewer = ? OR at <= ?"
            connection.execute(query, (reviewer, now - _CLAIM_S))
            rows = [(shape, reviewer, now) for shape in _shapes(free[:claimed])]
            connection.executemany(
                "INSERT INTO claims VALUES (?, ?, ?) ON CONFLICT DO NOTHING", rows
            )
        if free or not cards:
            break
    return {"groups": free, "with_others": len(taken)}


def _taken(connection: Connection, reviewer: str) -> set[str]:
    query = "SELECT shape FROM claims WHERE reviewer <> ? AND at > ?"
    return {shape for (shape,) in connection.execute(query, (reviewer, time.time() - _CLAIM_S))}


def _shapes(cards: Sequence[Json]) -> set[str]:
    return {member["shape"] for card in cards for member in card["members"]}


def save(store: Store, references: Sequence[str], label: labels.Label) -> Json:
    """Label all requests or none. An attempt replaces earlier ones, whose replies were lost.

    The result lists the labels by people that this one replaced, and counts those that it
    contradicts in another context.
    """
    own = "FROM labels WHERE save_id = ?"
    with store.writing() as connection:
        requests, replaced = require_requests(connection, references), []
        connection.execute(f"DELETE {own} AND attempt < ?", (label.save_id, label.attempt))
        if not connection.execute(f"SELECT 1 {own}", (label.save_id,)).fetchone():
            for reference, stored in zip(references, requests, strict=True):
                replaced += [
                    {"decision_id": reference, "agent": old["agent"], "given_by": old["given_by"]}
                    for old in labels.standing(connection, stored)
                    if old["context"] == stored.context and old["agent"] != label.agent
                    if not old["by_model"]
                ]
                if stored.shape:
                    labels.add(connection, stored, label, reference)
        saved = connection.execute(
            f"SELECT id, {labels.CLASHES} {own} ORDER BY id", (label.save_id,)
        ).fetchall()
    conflicts = sum(clashes for _, clashes in saved)
    return {"label_ids": [row[0] for row in saved], "replaced": replaced, "conflicts": conflicts}
