"""Out-of-scope requests that ask for the same thing: each cluster may be a missing agent."""

import threading
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from router_model.bundle.contents import Bundle
from router_model.model.arrays import Floats, Integers
from serving.console.keywords import display_term, extract_terms
from serving.store.database import Connection

_RECENT = 20_000  # out-of-scope decisions, of which the most frequent shapes are clustered
_MAX_SHAPES = 1000
_MAX_CHARACTERS = 500
_MIN_SIMILARITY = 0.65  # cosine
_MIN_SIZE = 3  # different requests
_MAX_CLUSTERS = 30
_KEYWORDS = 4


class Clusterer:
    """Caches embeddings, so that only the first call after a reload takes seconds."""

    def __init__(self) -> None:
        self._embeddings: dict[tuple[str, str], Floats] = {}
        self._lock = threading.Lock()

    def clusters(self, connection: Connection, bundle: Bundle) -> dict[str, Any]:
        rows = connection.execute(
            "SELECT decision_id, text, seen, at AS last FROM decisions JOIN ("
            "  SELECT max(id) AS id, count(*) AS seen FROM ("
            "    SELECT * FROM decisions WHERE reason = 'out_of_scope' ORDER BY at DESC LIMIT ?"
            "  ) AS refused WHERE NOT EXISTS (SELECT 1 FROM labels WHERE shape = refused.shape)"
            "  GROUP BY shape"
            ") AS newest USING (id) ORDER BY seen DESC, at DESC LIMIT ?",
            (_RECENT, _MAX_SHAPES),
        ).fetchall()
        terms = [extract_terms(row["text"]) for row in rows]
        overall = Counter(term for found in terms for term in found)
        groups = [
            {
                "seen": sum(rows[index]["seen"] for index in members),
                "keywords": _keywords([terms[index] for index in members], overall),
                "members": [dict(rows[index]) for index in members],
            }
            for members in greedy_clusters(self._embed([row["text"] for row in rows], bundle))
        ]
        return {"refused": len(rows), "clusters": sorted(groups, key=lambda group: -group["seen"])}

    def _embed(self, texts: list[str], bundle: Bundle) -> Floats:
        keys = [(bundle.manifest.model_version, text[:_MAX_CHARACTERS]) for text in texts]
        with self._lock:
            known = self._embeddings
            self._embeddings = {
                key: known[key] if key in known else bundle.model.embed(key[1]) for key in keys
            }
            return np.array([self._embeddings[key] for key in keys])


def greedy_clusters(embeddings: Floats) -> Iterator[Integers]:
    """Repeatedly take the request with most neighbours, and sort them by centrality."""
    if len(embeddings) < _MIN_SIZE:
        return
    near = embeddings @ embeddings.T >= _MIN_SIMILARITY
    for _ in range(_MAX_CLUSTERS):
        members = np.flatnonzero(near[near.sum(axis=1).argmax()])
        if len(members) < _MIN_SIZE:
            return
        yield members[np.argsort(-embeddings[members] @ embeddings[members].mean(axis=0))]
        near[members] = False
        near[:, members] = False


def _keywords(terms: list[set[str]], overall: Counter[str]) -> list[str]:
    """Pick terms that are common in the cluster and rare outside it."""
    inside = Counter(term for found in terms for term in found)
    ranked = sorted(inside, key=lambda term: (-(inside[term] ** 2) / overall[term], term))
    return [display_term(term) for term in ranked[:_KEYWORDS] if inside[term] > 1]
