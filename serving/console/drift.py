"""How far traffic has moved from what the model was trained on."""

from collections import Counter
from typing import Any

from router_model.bundle.contents import Bundle
from serving.console.keywords import readable, terms_of
from serving.store.database import Connection

_ENOUGH = 100  # decisions; fewer say nothing of drift
_NOTABLE = 0.1
_NOTABLE_MIX = 0.25
_RECENT = 2000
_SHOWN = 12
_MIN_USES = 3


def drift(connection: Connection, seen: dict[str, Any], bundle: Bundle) -> dict[str, Any]:
    """`seen` is the traffic of the period."""
    reasons = Counter(seen["reasons"])
    with_text = reasons.total() - reasons["no_text"]
    signals = _signals(seen, reasons, bundle) if with_text else []
    shifts = _shifts(seen["agents"], bundle)
    # The share of traffic that would have to change agent to match the logs.
    moved = sum(abs(at["now"] - at["expected"]) for at in shifts) / 2
    by_chance = (len(shifts) / max(1, reasons["confident"])) ** 0.5 / 2
    drifted = any(at["worse"] for at in signals) or moved > _NOTABLE_MIX + by_chance
    return {
        "verdict": "too_few" if with_text < _ENOUGH else "drifted" if drifted else "steady",
        "signals": signals,
        "moved": moved,
        "shifts": shifts[:_SHOWN],
        "new_words": _new_words(connection, seen["since"], bundle),
    }


def _signals(seen: dict[str, Any], reasons: Counter[str], bundle: Bundle) -> list[dict[str, Any]]:
    if (expected := bundle.expectation) is None:
        return []
    with_text = reasons.total() - reasons["no_text"]
    open_to_model = max(1, with_text - reasons["pinned"])
    figures = [
        ("confidence", seen["summed_confidence"] / with_text, expected.confidence, -1),
        ("coverage", reasons["confident"] / open_to_model, expected.coverage, -1),
        ("out_of_scope", reasons["out_of_scope"] / open_to_model, expected.out_of_scope, 1),
    ]
    return [
        {"name": name, "now": now, "expected": then, "worse": bad * (now - then) > _NOTABLE}
        for name, now, then, bad in figures
    ]


def _shifts(agents: list[dict[str, Any]], bundle: Bundle) -> list[dict[str, Any]]:
    """Among the agents that had logs, the largest change of share first."""
    routed = Counter({at["agent"]: at["by_model"] for at in agents})
    trained = {agent.name: agent.rows for agent in bundle.agents if agent.rows}
    now, then = sum(routed[name] for name in trained), sum(trained.values())
    shifts: list[dict[str, Any]] = [
        {"agent": name, "now": routed[name] / now, "expected": rows / then}
        for name, rows in trained.items()
        if now
    ]
    return sorted(shifts, key=lambda at: -abs(at["now"] - at["expected"]))


def _new_words(connection: Connection, since: int, bundle: Bundle) -> list[dict[str, Any]]:
    recent = connection.execute(
        "SELECT shape, text FROM decisions WHERE at >= ? ORDER BY at DESC LIMIT ?", (since, _RECENT)
    )
    uses = Counter(term for text in dict(map(tuple, recent)).values() for term in terms_of(text))
    new = [
        {"word": readable(term), "requests": count}
        for term, count in uses.most_common()
        if count >= _MIN_USES and not bundle.model.lexicon.knows(term)
    ]
    return new[:_SHOWN]
