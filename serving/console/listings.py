"""What the console counts and lists: labels, decisions, and the shadow's disagreements."""

import json
from typing import Any, Literal

from serving.console.search import has_words
from serving.console.view import Json, StoreView, labelled_member, member
from serving.store.database import Row, placeholders
from serving.store.labels import standing
from serving.store.stored_request import StoredRequest, stored_forms

Origin = Literal["any", "person", "model", "caller", "sample"]

_PAGE = 50
_ORIGINS = {
    "any": "1 = 1",
    "person": "by_model = 0",
    "model": "by_model = 1",
    "caller": "by_caller = 1",
    "sample": "content IN (SELECT content FROM labels WHERE sampled = 1)",
}
_SHOWN = ("id", "at", "trace_id", "session_id", "user_id", "incumbent", "model_version")
_ANSWER = ("agent", "source", "reason", "rule")
_NEWEST = (  # disagreement of each request
    "SELECT max(disagreements.id) AS id FROM disagreements JOIN decisions USING (decision_id) "
    "WHERE shadow = ? AND model_version = ? AND shape IS NOT NULL GROUP BY shape, content"
)


def progress(view: StoreView) -> Json:
    settled, values = view.settled("labels")
    [(requests, done, sample)] = view.rows(
        "SELECT (SELECT count(*) FROM requests), count(*), "
        "(SELECT count(DISTINCT decision_id) FROM labels WHERE sampled = 1) "
        f"FROM (SELECT DISTINCT shape, content FROM labels WHERE {settled}) AS done "
        "WHERE EXISTS (SELECT 1 FROM requests WHERE shape = done.shape AND content = done.content)",
        *values,
    )
    return {
        "labelled": sum(count.by_person for count in view.counts.values()),
        "by_model": sum(count.by_model for count in view.counts.values()),
        "waiting": requests - done,
        "split": sum(view.given[label].total for label in view.split),
        "sample": sample,
        "agents": [{"agent": agent, **count._asdict()} for agent, count in view.counts.items()],
    }


def given_labels(
    view: StoreView, agent: str | None, origin: Origin, query: str, before: int
) -> Json:
    """List the labels that stand, newest first, from the id `before` down."""
    words, patterns = has_words(query)
    conditions = ["stands = 1 AND id < ?", words, _ORIGINS[origin]]
    values: list[Any] = [before, *patterns]
    if agent:
        names = [agent, *(label for label in view.given if view.names.current(label) == agent)]
        conditions.append(f"agent IN ({placeholders(names)})")
        values += names
    rows = view.rows(
        f"SELECT * FROM labels WHERE {' AND '.join(conditions)} ORDER BY id DESC LIMIT ?",
        *(*values, _PAGE + 1),
    )
    members = [
        labelled_member(view, row)
        | {"label": view.names.current(row["agent"]), "label_id": row["id"], "at": row["at"]}
        for row in rows[:_PAGE]
    ]
    return {"members": members, "has_more": len(rows) > _PAGE}


def find_decisions(view: StoreView, query: str, before: int) -> Json:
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
            | {name: row[name] for name in (*_SHOWN, *_ANSWER)}
            | {"candidates": json.loads(row["candidates"])}
            | ({"label": own["agent"], "label_id": own["id"]} if own else {})
            | {name: own and own[name] for name in ("by_model", "by_caller", "given_by")}
        )
    return {"decisions": decisions, "has_more": len(rows) > _PAGE}


def disagreements(view: StoreView, shadow: str, before: int) -> Json:
    """List them newest first, from the id `before` down."""
    connection, live = view.connection, view.version
    counts = connection.execute(
        "SELECT compared, differed FROM shadow_counts WHERE live = ? AND shadow = ?", (live, shadow)
    ).fetchone()
    rows = connection.execute(
        "SELECT decisions.*, other.id AS position, total, other.agent AS shadow_agent, "
        "other.source AS shadow_source, other.confidence AS shadow_confidence, (SELECT max(agent) "
        "FROM labels WHERE content = decisions.content AND shape = decisions.shape "
        "AND stands = 1 AND by_model = 0) AS label "
        f"FROM (SELECT id, count(*) OVER () AS total FROM ({_NEWEST}) AS newest) AS listed "
        "JOIN disagreements AS other USING (id) JOIN decisions USING (decision_id) "
        "WHERE other.id < ? ORDER BY other.id DESC LIMIT ?",
        (shadow, live, before, _PAGE),
    ).fetchall()
    return {
        "live": live,
        "shadow": shadow,
        **(dict(counts) if counts else {"compared": 0, "differed": 0}),
        "different_requests": rows[0]["total"] if rows else 0,
        "requests": [
            member(view, row, row["decision_id"])
            | {"position": row["position"], "label": row["label"]}
            | {"live": _answer(row, ""), "shadow": _answer(row, "shadow_")}
            for row in rows
        ],
    }


def _answer(row: Row, prefix: str) -> Json:
    """The confidence is the first candidate's, so it says nothing of an agent that a rule chose."""
    agent, source, confidence = (row[prefix + name] for name in ("agent", "source", "confidence"))
    confidence = confidence if source == "model" else None
    return {"agent": agent, "source": source, "confidence": confidence}
