"""The labels that have been given: how many, and which."""

from typing import Any, Literal

from serving.console.labelling.search import has_words
from serving.console.labelling.view import Json, View, labelled_member
from serving.store.database import placeholders

Origin = Literal["any", "person", "model", "caller", "sample"]

_PAGE = 50
_ORIGINS = {
    "any": "1 = 1",
    "person": "by_model = 0",
    "model": "by_model = 1",
    "caller": "by_caller = 1",
    "sample": "content IN (SELECT content FROM labels WHERE sampled = 1)",
}


def progress(view: View) -> Json:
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


def given_labels(view: View, agent: str | None, origin: Origin, query: str, before: int) -> Json:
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
