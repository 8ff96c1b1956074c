"""Traffic by agent, by source and over time, from the store's running totals."""

import time
from collections import Counter, defaultdict
from typing import Any

from serving.store.database import Connection

_MAX_POINTS = 100
_STEPS_S = (60, 300, 900, 3600, 3 * 3600, 12 * 3600, 86_400, 7 * 86_400)


def traffic(connection: Connection, start: float) -> dict[str, Any]:
    """The period starts on the nearest full minute."""
    now, since = int(time.time()), 60 * round(start / 60)
    (first,) = connection.execute(
        "SELECT coalesce(min(start), ?) FROM minutes WHERE start >= ?", (now, since)
    ).fetchone()
    step = next(step for step in _STEPS_S if (now - first) / step <= _MAX_POINTS)
    sources: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    periods: defaultdict[int, Counter[str]] = defaultdict(Counter)
    confidence = 0.0
    for period, source, reason, count, summed in connection.execute(
        "SELECT start / ? * ?, source, reason, sum(decisions), sum(confidence) "
        "FROM minutes WHERE start >= ? AND decisions > 0 GROUP BY 1, 2, 3",
        (step, step, since),
    ):
        sources[source] += count
        reasons[reason] += count
        # A pinned rule is the user's choice, and no failure of the model.
        periods[period].update(decisions=count, fallbacks=count * _fell_back(reason))
        confidence += summed
    total = sources.total()
    return {
        "since": since,
        "step": step,
        "decisions": total,
        "fallbacks": sum(count for reason, count in reasons.items() if _fell_back(reason)),
        "summed_confidence": confidence,
        "sources": dict(sources.most_common()),
        "reasons": dict(reasons.most_common()),
        "periods": [{"start": start, **counts} for start, counts in sorted(periods.items())],
        "agents": _by_agent(connection, since),
    }


def _fell_back(reason: str) -> bool:
    return reason not in ("confident", "pinned")


def _by_agent(connection: Connection, since: int) -> list[dict[str, Any]]:
    """The totals are hourly, so the decisions before the first full hour are counted one by one."""
    hour = -(-since // 3600) * 3600
    rows = connection.execute(
        "SELECT nullif(agent, '') AS agent, sum(decisions) AS decisions, "
        "sum(CASE source WHEN 'model' THEN decisions ELSE 0 END) AS by_model FROM ("
        "  SELECT agent, source, decisions FROM agent_hours WHERE start >= ? AND decisions > 0"
        "  UNION ALL SELECT coalesce(agent, ''), source, 1 FROM decisions"
        "  WHERE imported = 0 AND at >= ? AND at < ?"
        ") AS counted GROUP BY 1 ORDER BY 2 DESC",
        (hour, since, hour),
    )
    return [dict(row) for row in rows]
