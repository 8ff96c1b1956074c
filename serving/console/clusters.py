"""Refused requests that ask for the same thing: each cluster may be a missing agent."""

import threading
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from router_model.bundle.contents import Bundle
from router_model.model.arrays import Floats, Integers
from serving.console.keywords import readable, terms_of
from serving.store.database import Connection

_RECENT = 20_000  # refusals, among which the commonest shapes are taken
_SHAPES = 1000
_READ = 500  # characters
_ALIKE = 0.65  # cosine
_MIN_SIZE = 3  # different requests
_MAX_CLUSTERS = 30
_KEYWORDS = 4


class Clusterer:
    """Keeps the last embeddings, so that only the first look after a reload takes seconds."""

    def __init__(self) -> None:
        self._embeddings: dict[tuple[str, str], Floats] = {}
        self._one_at_a_time = threading.Lock()

    def clusters(self, connection: Connection, bundle: Bundle) -> dict[str, Any]:
        rows = connection.execute(
            "SELECT decision_id, text, seen, at AS last FROM decisions JOIN ("
            "  SELECT max(id) AS id, count(*) AS seen FROM ("
            "    SELECT * FROM decisions WHERE reason = 'out_of_scope' ORDER BY at DESC LIMIT ?"
            "  ) AS refused WHERE NOT EXISTS (SELECT 1 FROM labels WHERE shape = refused.shape)"
            "  GROUP BY shape"
            ") AS newest USING (id) ORDER BY seen DESC, at DESC LIMIT ?",
            (_RECENT, _SHAPES),
        ).fetchall()
        terms = [terms_of(row["text"]) for row in rows]
        everywhere = Counter(term for found in terms for term in found)
        found = [
            {
                "seen": sum(rows[at]["seen"] for at in members),
                "keywords": _keywords([terms[at] for at in members], everywhere),
                "members": [dict(rows[at]) for at in members],
            }
            for members in clusters_of(self._embedded([row["text"] for row in rows], bundle))
        ]
        return {"refused": len(rows), "clusters": sorted(found, key=lambda at: -at["seen"])}

    def _embedded(self, texts: list[str], bundle: Bundle) -> Floats:
        keys = [(bundle.manifest.model_version, text[:_READ]) for text in texts]
        with self._one_at_a_time:
            known = self._embeddings
            self._embeddings = {
                key: known[key] if key in known else bundle.model.read_whole(key[1]).embedding
                for key in keys
            }
            return np.array([self._embeddings[key] for key in keys])


def clusters_of(embeddings: Floats) -> Iterator[Integers]:
    """The request with most neighbours gathers them, again and again. The most typical first."""
    if len(embeddings) < _MIN_SIZE:
        return
    near = embeddings @ embeddings.T >= _ALIKE
    for _ in range(_MAX_CLUSTERS):
        members = np.flatnonzero(near[near.sum(axis=1).argmax()])
        if len(members) < _MIN_SIZE:
            return
        yield members[np.argsort(-embeddings[members] @ embeddings[members].mean(axis=0))]
        near[members] = False
        near[:, members] = False


def _keywords(terms: list[set[str]], everywhere: Counter[str]) -> list[str]:
    """Common in the cluster, and rare outside it."""
    inside = Counter(term for found in terms for term in found)
    ranked = sorted(inside, key=lambda term: (-(inside[term] ** 2) / everywhere[term], term))
    return [readable(term) for term in ranked[:_KEYWORDS] if inside[term] > 1]
