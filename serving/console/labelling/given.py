"""The labels that have been given: how many, and which."""

from typing import Any, Literal

from serving.console.labelling.cards import Json, labelled_member
from serving.console.labelling.search import has_words
from serving.console.labelling.view import View
from serving.runtime.sample import measure
from serving.store.database import placeholders

Origin = Literal["any", "person", "model", "sample"]

_PAGE = 50
_ORIGINS = {
    "any": "1 = 1",
    "person": "by_model = 0",
    "model": "by_model = 1",
    "sample": "content IN (SELECT content FROM labels WHERE sampled = 1)",
}


def progress(view: View) -> Json:
    settled, values = view.settled("labels")
    [(requests, done)] = view.rows(
        "SELECT (SELECT count(*) FROM shapes), count(*) "
        f"FROM (SELECT DISTINCT shape FROM labels WHERE {settled}) AS done "
        "WHERE EXISTS (SELECT 1 FROM shapes WHERE shape = done.shape)",
        *values,
    )
    return {
        "labelled": sum(count.by_person for count in view.counts.values()),
        "by_model": sum(count.by_model for count in view.counts.values()),
        "waiting": requests - done,
        "split": sum(view.given[label].total for label in view.split),
        "sample": measure(view.connection, view.bundle).rows,
        "agents": [{"agent": agent, **count._asdict()} for agent, count in view.counts.items()],
    }


def given_labels(view: View, agent: str, origin: Origin, query: str, before: int) -> Json:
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
        labelled_member(row)
        | {"label": view.names.current(row["agent"]), "label_id": row["id"], "at": row["at"]}
        for row in rows[:_PAGE]
    ]
    return {"members": members, "has_more": len(rows) > _PAGE}
