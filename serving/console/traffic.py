"""Traffic by agent, by source and over time, and how far it has drifted from the training data."""

import time
from collections import Counter, defaultdict

from router_model.bundle.contents import Bundle
from serving.console.search import display_term, extract_terms
from serving.console.view import Json
from serving.store.database import Connection

_MAX_POINTS = 100
_STEPS_S = (60, 300, 900, 3600, 3 * 3600, 12 * 3600, 86_400, 7 * 86_400)
_MIN_DECISIONS = 100  # fewer say nothing of drift
_MAX_CHANGE = 0.1
_MAX_SHIFT = 0.25
_RECENT = 2000
_MAX_LISTED = 12
_MIN_USES = 3


def traffic(connection: Connection, start: float) -> Json:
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


def _by_agent(connection: Connection, since: int) -> list[Json]:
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


def drift(connection: Connection, totals: Json, bundle: Bundle) -> Json:
    """`totals` is what `traffic` returned for the period."""
    reasons: Counter[str] = Counter(totals["reasons"])
    with_text = reasons.total() - reasons["no_text"]
    signals = _signals(totals["summed_confidence"], reasons, with_text, bundle)
    shifts = _shifts(totals["agents"], bundle)
    # The share of traffic that would have to change agent to match the logs.
    moved = sum(abs(shift["now"] - shift["expected"]) for shift in shifts) / 2
    sampling_noise = (len(shifts) / max(1, reasons["confident"])) ** 0.5 / 2
    drifted = any(signal["worse"] for signal in signals) or moved > _MAX_SHIFT + sampling_noise
    return {
        "verdict": "too_few" if with_text < _MIN_DECISIONS else "drifted" if drifted else "steady",
        "signals": signals,
        "moved": moved,
        "shifts": shifts[:_MAX_LISTED],
        "new_words": _new_words(connection, totals["since"], bundle),
    }


def _signals(
    confidence: float, reasons: Counter[str], with_text: int, bundle: Bundle
) -> list[Json]:
    if (expected := bundle.drift_baseline) is None or not with_text:
        return []
    open_to_model = max(1, with_text - reasons["pinned"])
    figures = [
        ("confidence", confidence / with_text, expected.confidence, -1),
        ("coverage", reasons["confident"] / open_to_model, expected.coverage, -1),
        ("out_of_scope", reasons["out_of_scope"] / open_to_model, expected.out_of_scope, 1),
    ]
    return [
        {"name": name, "now": now, "expected": then, "worse": sign * (now - then) > _MAX_CHANGE}
        for name, now, then, sign in figures
    ]


def _shifts(agents: list[Json], bundle: Bundle) -> list[Json]:
    """List the agents that had logs, with the largest change of share first."""
    routed = Counter({row["agent"]: row["by_model"] for row in agents})
    trained = {agent.name: agent.rows for agent in bundle.agents if agent.rows}
    now, then = sum(routed[name] for name in trained), sum(trained.values())
    shifts: list[Json] = [
        {"agent": name, "now": routed[name] / now, "expected": rows / then}
        for name, rows in trained.items()
        if now
    ]
    return sorted(shifts, key=lambda shift: -abs(shift["now"] - shift["expected"]))


def _new_words(connection: Connection, since: int, bundle: Bundle) -> list[Json]:
    recent = connection.execute(
        "SELECT shape, text FROM decisions WHERE at >= ? AND imported = 0 ORDER BY at DESC LIMIT ?",
        (since, _RECENT),
    )
    texts = dict(map(tuple, recent)).values()  # one of each shape
    uses = Counter(term for text in texts for term in extract_terms(text))
    new = [
        {"word": display_term(term), "requests": count}
        for term, count in uses.most_common()
        if count >= _MIN_USES and not bundle.model.lexicon.knows(term)
    ]
    return new[:_MAX_LISTED]
