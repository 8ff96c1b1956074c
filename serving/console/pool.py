"""The embedded requests that one query works on, of a bounded number whatever the store holds."""

import json
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from router_model import Router
from router_model.bundle.contents import Bundle
from router_model.model.arrays import Floats
from serving.console.view import StoreView
from serving.store.database import Store, rows_for
from serving.store.embeddings import (
    Candidates,
    Embedded,
    embed,
    save,
    unit_vectors,
    with_out_of_scope,
)
from serving.store.stored_request import StoredRequest

_WINDOW = 3000
_FOR_RARE_AGENTS = 1000  # more, shared out evenly, so that an agent with few requests has some
_NEWEST = 20_000  # labels, and decisions that wait for one
_STEP_S = 0.25
_MIN_STEP = 50  # requests, so that a busy machine makes headway too
_MAX_STEP = 500


@dataclass(frozen=True)
class Pool:
    shapes: list[str]
    vectors: Floats  # zero where the model in service has not embedded the request yet
    candidates: list[Candidates]  # the router's


def pool_of(view: StoreView, shapes: Iterable[str]) -> Pool:
    shapes = list(dict.fromkeys(shapes))
    query = "SELECT shape, model_version, candidates, vector FROM embeddings WHERE shape IN ({})"
    rows = {
        row[0]: row for row in rows_for(view.connection, query, shapes) if row[1] == view.version
    }
    embedded = [index for index, shape in enumerate(shapes) if shape in rows]
    vectors = np.zeros((len(shapes), view.bundle.model.head.centroids.shape[1]), np.float32)
    if embedded:
        vectors[embedded] = unit_vectors([rows[shapes[index]][3] for index in embedded])
    candidates = {shape: json.loads(row[2]) for shape, row in rows.items()}
    candidates |= _as_decided(view, [shape for shape in shapes if shape not in rows])
    if view.split:  # its old label says more about a request than the router does
        query = "SELECT shape, agent FROM labels WHERE stands = 1 AND shape IN ({})"
        for shape, agent in rows_for(view.connection, query, shapes):
            if agent in view.split:
                candidates[shape] = [(agent, 1.0)]
    return Pool(shapes, vectors, [candidates.get(shape, ()) for shape in shapes])


def _as_decided(view: StoreView, shapes: Sequence[str]) -> dict[str, Candidates]:
    query = "SELECT shape, candidates, reason FROM decisions WHERE shape = ? "
    query += "ORDER BY content DESC, id DESC LIMIT 1"
    rows = (row for shape in shapes for row in view.rows(query, shape))
    return {shape: with_out_of_scope(json.loads(top), reason) for shape, top, reason in rows}


def window(view: StoreView, agent: str | None = None) -> list[str]:
    """Return embedded requests that wait for a label, mostly of `agent` if one is named.

    A shape is a hash, so the first in order are a fair sample, which moves on as they are labelled.
    """
    waiting, values = view.waiting("embeddings")

    def first(limit: int, proposed: str | None = None) -> list[str]:
        of_agent = ("AND agent = ?", proposed) if proposed else ("",)
        rows = view.rows(
            f"SELECT shape FROM embeddings WHERE model_version = ? {of_agent[0]} AND {waiting} "
            "ORDER BY shape LIMIT ?",
            *(view.version, *of_agent[1:], *values, limit),
        )
        return [shape for (shape,) in rows]

    if len(shapes := first(_WINDOW)) < _WINDOW:
        return shapes
    if agent:
        own = first(_WINDOW, agent)
        return own + shapes[: _WINDOW + _FOR_RARE_AGENTS - len(own)]
    each = 1 + _FOR_RARE_AGENTS // len(view.counts)
    return shapes + [shape for name in view.counts for shape in first(each, name)]


def index_some(store: Store, bundle: Bundle) -> int:
    """Embed some live requests, and return how many are left. A page asks, and routing never."""
    with store.reading() as connection:
        view = StoreView(connection, bundle)
        missing = {
            "labels": _missing(view, "labels", "stands = 1", []),
            "decisions": _missing(view, "decisions", *view.waiting("decisions")),
        }
        requests = {
            row["shape"]: StoredRequest.from_row(row)
            for table, ids in missing.items()
            for row in rows_for(
                view.connection, f"SELECT * FROM {table} WHERE id IN ({{}})", ids[:_MAX_STEP]
            )
        }
    if not requests:
        return 0
    router, deadline = Router(bundle), time.monotonic() + _STEP_S
    found: list[Embedded] = []
    for stored in requests.values():
        if len(found) >= _MIN_STEP and time.monotonic() > deadline:
            break
        found.append(embed(bundle, router, stored))
    with store.writing(synced=False) as connection:
        save(connection, router, found)
    return sum(map(len, missing.values())) - len(found)


def _missing(view: StoreView, table: str, condition: str, values: list[str]) -> list[int]:
    newest = f"SELECT id, shape FROM {table} WHERE {condition} ORDER BY id DESC LIMIT ?"
    rows = view.rows(
        f"SELECT max(id) FROM ({newest}) AS newest WHERE shape IS NOT NULL AND NOT EXISTS "
        "(SELECT 1 FROM embeddings WHERE model_version = ? AND shape = newest.shape) "
        "GROUP BY shape ORDER BY 1 DESC",
        *(*values, _NEWEST, view.version),
    )
    return [row[0] for row in rows]
