"""The review queue: the requests whose labels would teach the model most."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

from router_model.model.lexicon import features
from router_model.text.normalisation import normalise
from serving.store.database import Connection, Row
from serving.store.stored_request import Kept

_POOL = 5  # times the length of a page
_ALIKE = 0.7  # the share of words and pieces of words that near-duplicates have in common
_MAX_COMPARED = 500  # characters. Longer texts may share a template and differ in the ask.
_MAX_MEMBERS = 8
_REPEAT = 0.9  # a second close call between the same two agents teaches less than the first


@dataclass
class _Group:
    members: list[Row]  # the newest decision of each shape
    candidates: list[tuple[str, float]]
    wording: frozenset[int]
    priority: float

    def resembles(self, other: "_Group") -> bool:
        sizes = len(self.wording), len(other.wording)
        if not min(sizes) > _ALIKE * max(sizes) or self.candidates[0][0] != other.candidates[0][0]:
            return False
        shared = len(self.wording & other.wording)
        return shared >= _ALIKE * (sum(sizes) - shared)


def review_queue(connection: Connection, limit: int) -> dict[str, Any]:
    pool = connection.execute(
        "SELECT decisions.*, shapes.decisions AS seen, priority FROM shapes "
        "JOIN decisions ON id = (SELECT max(id) FROM decisions WHERE shape = shapes.shape) "
        "WHERE NOT EXISTS (SELECT 1 FROM labels WHERE shape = shapes.shape) "
        "ORDER BY priority DESC LIMIT ?",
        (_POOL * limit,),
    ).fetchall()
    (labelled,) = connection.execute("SELECT count(DISTINCT content) FROM labels").fetchone()
    return {"labelled": labelled, "groups": list(map(_shown, _varied(_grouped(pool))[:limit]))}


def _grouped(pool: list[Row]) -> list[_Group]:
    groups: list[_Group] = []
    for row in pool:
        ranking = json.loads(row["candidates"])
        comparable = ranking and not row["earlier"] and len(row["text"]) <= _MAX_COMPARED
        wording = frozenset(features(normalise(row["text"])) if comparable else ())
        own = _Group([row], ranking, wording, row["priority"])
        twin = next((group for group in groups if group.resembles(own)), None)
        if twin is None:
            groups.append(own)
        elif len(twin.members) < _MAX_MEMBERS:
            twin.members.append(row)
    return groups


def _varied(groups: list[_Group]) -> list[_Group]:
    met: Counter[frozenset[str]] = Counter()
    for group in groups:
        rivals = frozenset(agent for agent, _ in group.candidates[:2])
        group.priority *= _REPEAT ** met[rivals]
        met[rivals] += 1
    return sorted(groups, key=lambda group: -group.priority)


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
