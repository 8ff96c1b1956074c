"""Requests and their suggestions, in the form that the pages draw."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from router_model.model.arrays import Floats
from router_model.schema.context import context_values
from serving.console.labelling.view import View
from serving.store.database import Row
from serving.store.labels import reference_to
from serving.store.stored_request import StoredRequest

Json = dict[str, Any]

_CHOICES = 3
_SHOWN_TURNS = 2  # before the last, until the reviewer asks for all


def member(view: View, row: Row, reference: str) -> Json:
    """`row` is a decision or a label."""
    stored = StoredRequest.from_row(row)
    *earlier, last = stored.turns()
    context = json.loads(stored.context or "{}")
    return {
        "decision_id": reference,
        "shape": stored.shape,
        "text": stored.text,
        "attachments": last.attachments,
        "earlier": list(map(vars, earlier[-_SHOWN_TURNS:])),
        "turns": len(earlier) + 1,
        "current_agent": stored.current_agent(),
        "fields": dict(context_values(context, view.bundle.context_fields)),
        "context": stored.context,
    }


def labelled_member(view: View, label: Row) -> Json:
    given = {name: bool(label[name]) for name in ("by_model", "by_caller")}
    given |= {"label": label["agent"], "given_by": label["given_by"]}
    return member(view, label, reference_to(label["id"])) | given


def members_of(view: View, shapes: Iterable[str], each: int = 1) -> dict[str, list[Json]]:
    """Return up to `each` requests of each shape that wait for a label. A shape may have none."""
    found = {}
    for shape in shapes:
        contents: list[str] = []
        for table, stands in (("requests", ""), ("labels", "AND stands = 1")):
            unlabelled, values = view.unlabelled(table)
            query = f"SELECT content FROM {table} WHERE shape = ? {stands} AND {unlabelled} LIMIT ?"
            contents = contents or [row[0] for row in view.rows(query, shape, *values, each)]
        if members := [one for key in set(contents) for one in request_member(view, shape, key)]:
            found[shape] = sorted(members, key=lambda one: one["text"])
    return found


def request_member(view: View, shape: str, content: str) -> list[Json]:
    """Show a request as its label, or else as its newest decision. A deleted one is not shown."""
    found: Json = {}
    for row in view.rows(
        "SELECT decisions.*, requests.decisions AS seen FROM requests JOIN decisions ON id = "
        "(SELECT max(id) FROM decisions WHERE shape = ? AND content = ?) "
        "WHERE requests.shape = ? AND requests.content = ?",
        *(shape, content) * 2,
    ):
        went = None if row["imported"] else {"agent": row["agent"], "reason": row["reason"]}
        found = member(view, row, row["decision_id"]) | {"seen": row["seen"], "went": went}
    query = "SELECT * FROM labels WHERE content = ? AND shape || '' = ? AND stands = 1 LIMIT 1"
    for row in view.rows(query, content, shape):
        found |= labelled_member(view, row)
    return [found] if found else []


def card(kind: str, members: Sequence[Json], shares: Floats, labels: Sequence[str]) -> Json:
    """`shares` has one for each of `labels`, of which out_of_scope is the last."""
    best = (-shares[:-1]).argsort(kind="stable")[:_CHOICES]
    return {
        "kind": kind,
        "members": members,
        "proposal": labels[int(shares.argmax())] if shares.any() else labels[-1],
        "candidates": [{"agent": labels[one], "confidence": float(shares[one])} for one in best],
    }
