"""Requests and their suggestions, in the form that the pages draw."""

from collections.abc import Sequence
from typing import Any

from router_model.model.arrays import Floats
from serving.console.labelling.view import View
from serving.store.database import Row
from serving.store.labels import reference_to
from serving.store.stored_request import StoredRequest

Json = dict[str, Any]

_CHOICES = 3
_SHOWN_TURNS = 4  # before the last


def member(row: Row, reference: str) -> Json:
    """`row` is a decision or a label."""
    stored = StoredRequest.from_row(row)
    return {
        "decision_id": reference,
        "shape": stored.shape,
        "text": stored.text,
        "earlier": [vars(turn) for turn in stored.turns()[-1 - _SHOWN_TURNS : -1]],
        "current_agent": stored.current_agent(),
    }


def labelled_member(label: Row) -> Json:
    given = {"label": label["agent"], "by_model": bool(label["by_model"])}
    return member(label, reference_to(label["id"])) | given


def members_of(view: View, shapes: Sequence[str]) -> dict[str, Json]:
    """Each shape is shown as its labelled request, or else as its newest. A deleted one is not."""
    members = {}
    for row in view.rows_for(
        "SELECT decisions.*, shapes.decisions AS seen FROM shapes JOIN decisions ON id = "
        "(SELECT max(id) FROM decisions WHERE shape = shapes.shape) WHERE shapes.shape IN ({})",
        shapes,
    ):
        went = {"agent": row["agent"], "reason": row["reason"]}
        more = {"seen": row["seen"], "went": None if row["imported"] else went}
        members[row["shape"]] = member(row, row["decision_id"]) | more
    for row in view.rows_for("SELECT * FROM labels WHERE stands = 1 AND shape IN ({})", shapes):
        members[row["shape"]] = members.get(row["shape"], {}) | labelled_member(row)
    return {shape: members[shape] for shape in shapes if shape in members}


def card(kind: str, members: Sequence[Json], shares: Floats, labels: Sequence[str]) -> Json:
    """`shares` has one for each of `labels`, of which out_of_scope is the last."""
    best = (-shares[:-1]).argsort(kind="stable")[:_CHOICES]
    return {
        "kind": kind,
        "members": members,
        "proposal": labels[int(shares.argmax())] if shares.any() else labels[-1],
        "candidates": [{"agent": labels[one], "confidence": float(shares[one])} for one in best],
    }
