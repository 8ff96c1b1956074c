"""The review queue: the requests whose labels would teach the model most."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

from router_model.model.lexicon import features
from router_model.text.normalisation import normalise
from serving.store.database import Connection, Row
from serving.store.stored_request import StoredRequest

_POOL_FACTOR = 5  # times the length of a page
_MIN_JACCARD = 0.7  # between the lexical features of near-duplicates
_MAX_COMPARED = 500  # characters. Longer texts may share a template and differ in the ask.
_MAX_MEMBERS = 8
_REPEAT_DISCOUNT = 0.9  # a second close call between the same two agents teaches less


@dataclass
class _Group:
    members: list[Row]  # the newest decision of each shape
    candidates: list[tuple[str, float]]
    terms: frozenset[int]
    priority: float

    def resembles(self, other: "_Group") -> bool:
        sizes = len(self.terms), len(other.terms)
        similar_size = min(sizes) > _MIN_JACCARD * max(sizes)
        if not (similar_size and self.candidates[0][0] == other.candidates[0][0]):
            return False
        shared = len(self.terms & other.terms)
        return shared >= _MIN_JACCARD * (sum(sizes) - shared)


def review_queue(connection: Connection, limit: int) -> dict[str, Any]:
    pool = connection.execute(
        "SELECT decisions.*, shapes.decisions AS seen, priority FROM shapes "
        "JOIN decisions ON id = (SELECT max(id) FROM decisions WHERE shape = shapes.shape) "
        "WHERE NOT EXISTS (SELECT 1 FROM labels WHERE shape = shapes.shape) "
        "ORDER BY priority DESC LIMIT ?",
        (_POOL_FACTOR * limit,),
    ).fetchall()
    (labelled,) = connection.execute("SELECT count(DISTINCT content) FROM labels").fetchone()
    groups = _diversify(_group_near_duplicates(pool))[:limit]
    return {"labelled": labelled, "groups": list(map(_to_json, groups))}


def _group_near_duplicates(pool: list[Row]) -> list[_Group]:
    groups: list[_Group] = []
    for row in pool:
        ranking = json.loads(row["candidates"])
        comparable = ranking and not row["earlier"] and len(row["text"]) <= _MAX_COMPARED
        terms = frozenset(features(normalise(row["text"])) if comparable else ())
        own = _Group([row], ranking, terms, row["priority"])
        similar = next((group for group in groups if group.resembles(own)), None)
        if similar is None:
            groups.append(own)
        elif len(similar.members) < _MAX_MEMBERS:
            similar.members.append(row)
    return groups


def _diversify(groups: list[_Group]) -> list[_Group]:
    counts: Counter[frozenset[str]] = Counter()
    for group in groups:
        top_two = frozenset(agent for agent, _ in group.candidates[:2])
        group.priority *= _REPEAT_DISCOUNT ** counts[top_two]
        counts[top_two] += 1
    return sorted(groups, key=lambda group: -group.priority)


def _to_json(group: _Group) -> dict[str, Any]:
    first = group.members[0]
    stored = StoredRequest.from_row(first)
    return {
        "members": [
            {name: row[name] for name in ("decision_id", "text", "seen")} for row in group.members
        ],
        "earlier": [vars(turn) for turn in stored.turns()[:-1]],
        "current_agent": stored.current_agent(),
        "candidates": [{"agent": name, "confidence": share} for name, share in group.candidates],
        **{name: first[name] for name in ("agent", "source", "reason")},
    }
