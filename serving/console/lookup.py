"""Finding decisions by their id, trace, session or user."""

import json

from serving.console.labelling.view import Json, View, member
from serving.store.labels import standing
from serving.store.stored_request import StoredRequest, stored_forms

_PAGE = 50
_SHOWN = ("at", "trace_id", "session_id", "user_id", "incumbent", "model_version")
_ANSWER = ("agent", "source", "reason", "rule")


def find_decisions(view: View, query: str, before: int) -> Json:
    """List them newest first, from the row `before` down. With no query, list all live ones."""
    forms = stored_forms(query)
    found = "decision_id = ? OR trace_id = ? OR session_id IN (?, ?) OR user_id IN (?, ?)"
    condition, values = (found, [forms[0]] * 2 + forms * 2) if query else ("imported = 0", [])
    rows = view.rows(
        f"SELECT * FROM decisions WHERE ({condition}) AND id < ? ORDER BY id DESC LIMIT ?",
        *(*values, before, _PAGE + 1),
    )
    decisions = []
    for row in rows[:_PAGE]:
        labels = standing(view.connection, StoredRequest.from_row(row))
        own = next((one for one in labels if one["context"] == row["context"]), None)
        decisions.append(
            member(view, row, row["decision_id"])
            | {name: row[name] for name in ("id", *_SHOWN, *_ANSWER)}
            | {"candidates": json.loads(row["candidates"])}
            | ({"label": own["agent"], "label_id": own["id"]} if own else {})
            | {name: own and own[name] for name in ("by_model", "by_caller", "given_by")}
        )
    return {"decisions": decisions, "has_more": len(rows) > _PAGE}
