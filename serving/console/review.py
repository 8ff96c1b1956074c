"""The review queue: the requests whose labels would teach the model most."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from router_model.lexicon import features
from router_model.text import normalise
from serving.console.coverage import covering
from serving.store.database import Connection, Row
from serving.store.kept import Kept

_POOL = 2000  # the most doubtful requests, from which a page is chosen
_RECENT_LABELS = 1000
_ALIKE = 0.7  # the share of words and pieces of words that near-duplicates have in common
# Characters at each end. A longer text is never grouped: it may share a template and not the ask.
_READ = 120
_MAX_MEMBERS = 8


@dataclass
class _Group:
    members: list[Row]  # the newest decision of each shape
    candidates: list[tuple[str, float]]


def review_queue(connection: Connection, limit: int) -> dict[str, Any]:
    pool = connection.execute(
        "SELECT decisions.*, shapes.decisions AS seen, priority FROM shapes "
        "JOIN decisions ON id = (SELECT max(id) FROM decisions WHERE shape = shapes.shape) "
        "WHERE NOT EXISTS (SELECT 1 FROM labels WHERE shape = shapes.shape) "
        "ORDER BY priority DESC LIMIT ?",
        (_POOL,),
    ).fetchall()
    recent = connection.execute(
        "SELECT text FROM labels ORDER BY id DESC LIMIT ?", (_RECENT_LABELS,)
    )
    done = [_wording(_ends(text)) for (text,) in recent]
    wordings = [_wording(_ends(row["text"])) for row in pool]
    chosen = covering(wordings, np.array([row["priority"] for row in pool]), done, limit)
    (labelled,) = connection.execute("SELECT count(DISTINCT content) FROM labels").fetchone()
    return {"labelled": labelled, "groups": list(map(_shown, _grouped(chosen, pool, wordings)))}


def _ends(text: str) -> str:
    return text if len(text) <= 2 * _READ else f"{text[:_READ]} {text[-_READ:]}"


@lru_cache(_POOL + _RECENT_LABELS)
def _wording(text: str) -> tuple[int, ...]:
    return tuple(features(normalise(text)))


def _grouped(chosen: list[int], pool: list[Row], wordings: list[tuple[int, ...]]) -> list[_Group]:
    """Each chosen request, with those that nearly repeat it and that the model ranks alike."""
    rankings = [json.loads(row["candidates"]) for row in pool]
    comparable: defaultdict[str, list[int]] = defaultdict(list)  # by first candidate
    for at, (row, ranking) in enumerate(zip(pool, rankings, strict=True)):
        if ranking and not row["earlier"] and len(row["text"]) <= 2 * _READ:
            comparable[ranking[0][0]].append(at)
    groups: list[_Group] = []
    shown: set[int] = set()
    for first in (at for at in chosen if at not in shown):
        peers = comparable[rankings[first][0][0]] if rankings[first] else []
        own = set(wordings[first])
        shown.add(first)
        others = (at for at in peers if at not in shown) if first in peers else ()
        twins = [at for at in others if _resembles(own, wordings[at])][: _MAX_MEMBERS - 1]
        shown.update(twins)
        groups.append(_Group([pool[at] for at in (first, *twins)], rankings[first]))
    return groups


def _resembles(own: set[int], other: tuple[int, ...]) -> bool:
    shared = len(own.intersection(other))
    return shared > 0 and shared >= _ALIKE * (len(own) + len(other) - shared)


def _shown(group: _Group) -> dict[str, Any]:
    first = group.members[0]
    return {
        "members": [
            {name: row[name] for name in ("decision_id", "text", "seen")} for row in group.members
        ],
        "earlier": [vars(turn) for turn in Kept.from_row(first).turns()[:-1]],
        "candidates": [{"agent": name, "confidence": share} for name, share in group.candidates],
        **{name: first[name] for name in ("agent", "source", "reason")},
    }
