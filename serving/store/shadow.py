"""Where the shadow model would have sent a request elsewhere."""

import time
from collections import Counter
from collections.abc import Sequence

from router_model import Decision, Router
from serving.store.database import Connection


def record_comparisons(
    connection: Connection, router: Router, pairs: Sequence[tuple[Decision, Decision]]
) -> None:
    """Each pair is the live model's decision and that of `router`, for one request."""
    now, shadow, today = time.time(), router.manifest.model_version, router.policy.labels.current
    differing = [
        (live, other) for live, other in pairs if (live.agent and today(live.agent)) != other.agent
    ]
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
        "INSERT INTO disagreements (at, decision_id, shadow, agent, source, confidence) "
        "VALUES (?, ?, ?, ?, ?, ?)",
        [
            (now, live.decision_id, shadow, other.agent, other.source, other.confidence)
            for live, other in differing
        ],
    )
