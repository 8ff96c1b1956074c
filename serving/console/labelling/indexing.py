"""Embedding live requests. It happens while a reviewer has a page open, and never for routing."""

import time

from router_model import Router
from router_model.bundle.contents import Bundle
from serving.console.labelling.view import View
from serving.store import embeddings
from serving.store.database import Store
from serving.store.stored_request import StoredRequest

_NEWEST = 20_000  # labels, and decisions that wait for one
_STEP_S = 0.25
_MIN_STEP = 50  # requests, so that a busy machine makes headway too
_MAX_STEP = 500


def index_some(store: Store, bundle: Bundle) -> int:
    """Embed some requests that this model has not, and return how many are left."""
    with store.reading() as connection:
        view = View(connection, bundle)
        missing = {
            "labels": _missing(view, "labels", "stands = 1", []),
            "decisions": _missing(view, "decisions", *view.waiting("decisions")),
        }
        requests = {
            row["shape"]: StoredRequest.from_row(row)
            for table, ids in missing.items()
            for row in view.rows_for(f"SELECT * FROM {table} WHERE id IN ({{}})", ids[:_MAX_STEP])
        }
    if not requests:
        return 0
    router, deadline = Router(bundle), time.monotonic() + _STEP_S
    found: list[embeddings.Embedded] = []
    for stored in requests.values():
        if len(found) >= _MIN_STEP and time.monotonic() > deadline:
            break
        found.append(embeddings.embed(bundle, router, stored))
    with store.writing(synced=False) as connection:
        embeddings.save(connection, router, found)
    return sum(map(len, missing.values())) - len(found)


def _missing(view: View, table: str, condition: str, values: list[str]) -> list[int]:
    newest = f"SELECT id, shape FROM {table} WHERE {condition} ORDER BY id DESC LIMIT ?"
    rows = view.rows(
        f"SELECT max(id) FROM ({newest}) AS newest WHERE shape IS NOT NULL AND NOT EXISTS "
        "(SELECT 1 FROM embeddings WHERE model_version = ? AND shape = newest.shape) "
        "GROUP BY shape ORDER BY 1 DESC",
        *(*values, _NEWEST, view.version),
    )
    return [row[0] for row in rows]
