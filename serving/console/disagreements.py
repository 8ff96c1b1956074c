"""Where the shadow model would have sent a request elsewhere."""

from typing import Any

from serving.store.database import Connection

_SHOWN = 100


def disagreements(connection: Connection, live: str, shadow: str) -> dict[str, Any]:
    counts = connection.execute(
        "SELECT compared, differed FROM shadow_counts WHERE live = ? AND shadow = ?", (live, shadow)
    ).fetchone()
    rows = connection.execute(
        "SELECT decision_id, text, shape, decisions.agent, decisions.confidence, "
        "disagreements.agent AS shadow_agent, disagreements.confidence AS shadow_confidence, "
        "(SELECT agent FROM labels WHERE shape = decisions.shape ORDER BY id DESC LIMIT 1) "
        "AS label FROM disagreements JOIN decisions USING (decision_id) "
        "WHERE shadow = ? AND model_version = ? ORDER BY disagreements.id DESC LIMIT ?",
        (shadow, live, 10 * _SHOWN),
    )
    return {
        "live": live,
        "shadow": shadow,
        **(dict(counts) if counts else {"compared": 0, "differed": 0}),
        "requests": list({row["shape"]: dict(row) for row in rows}.values())[:_SHOWN],
    }
