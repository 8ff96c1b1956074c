"""Where the shadow model would have sent a request elsewhere."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from router_model import Decision
from serving.store.database import Connection

_MAX_LISTED = 100


def record_comparisons(
    connection: Connection, shadow: str, pairs: Sequence[tuple[Decision, Decision]]
) -> None:
    """Each pair is the live model's decision and the shadow model's, for one request."""
    now = time.time()
    differing = [(live, other) for live, other in pairs if live.agent != other.agent]
    compared = Counter(live.model_version for live, _ in pairs)
    differed = Counter(live.model_version for live, _ in differing)
    connection.executemany(
        "INSERT INTO shadow_counts AS counts VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (live, shadow) DO UPDATE SET at = excluded.at, "
        "compared = counts.compared + excluded.compared, "
        "differed = counts.differed + excluded.differed",
        [(version, shadow, now, count, differed[version]) for version, count in compared.items()],
    )
    connection.executemany(
        "INSERT INTO disagreements (at, decision_id, shadow, agent, confidence) "
        "VALUES (?, ?, ?, ?, ?)",
        [
            (now, live.decision_id, shadow, other.agent, other.confidence)
            for live, other in differing
        ],
    )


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
        (shadow, live, 10 * _MAX_LISTED),
    )
    return {
        "live": live,
        "shadow": shadow,
        **(dict(counts) if counts else {"compared": 0, "differed": 0}),
        "requests": list({row["shape"]: dict(row) for row in rows}.values())[:_MAX_LISTED],
    }
