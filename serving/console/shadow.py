"""The requests that the shadow model would have sent elsewhere."""

from serving.console.labelling.view import Json, View, member
from serving.store.database import Row

_PAGE = 50
_NEWEST = (  # disagreement of each request
    "SELECT max(disagreements.id) AS id FROM disagreements JOIN decisions USING (decision_id) "
    "WHERE shadow = ? AND model_version = ? AND shape IS NOT NULL GROUP BY shape, content"
)


def disagreements(view: View, shadow: str, before: int) -> Json:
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
    return {
        "agent": agent,
        "source": source,
        "confidence": confidence if source == "model" else None,
    }
