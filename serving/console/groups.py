"""Requests that ask for the same thing, so that one answer labels them all."""

from collections import Counter
from collections.abc import Iterator
from heapq import merge
from itertools import chain, islice

import numpy as np

from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.model.arrays import Floats, Integers
from serving.console.pool import pool_of, window
from serving.console.search import display_term, extract_terms
from serving.console.suggestions import Suggester
from serving.console.view import Json, StoreView, card, members_of

_MAX_SIZE = 30  # as many as a person can check at a glance
_MIN_SIZE = 2
_MIN_SIMILARITY = 0.6  # cosine, to the request in the middle
_SHARE_WEIGHT = 0.5  # of the suggestion, beside that cosine, in choosing among neighbours
_KEYWORDS = 4
_PSEUDO_COUNT = 10  # labels that every agent is taken to have
_OUT_OF_SCOPE_AGENTS = 3  # it holds many subjects, so it gets the labels of this many agents


def groups(view: StoreView, limit: int, agent: str | None = None) -> list[Json]:
    """Large groups come first, and those of agents with few labels. `agent` keeps only its own."""
    suggester, pool = Suggester(view), pool_of(view, window(view, agent))
    shares = suggester(pool)
    proposals = shares.argmax(axis=1)

    def ranked(column: int, label: str) -> Iterator[tuple[float, Integers]]:
        own, labelled = np.flatnonzero(proposals == column), view.counts[label].by_person
        weight = _OUT_OF_SCOPE_AGENTS if label == OUT_OF_SCOPE else 1
        for members in clusters(pool.vectors[own], shares[own, column]):
            yield len(members) / (_PSEUDO_COUNT + labelled / weight), own[members]
            labelled += len(members)

    each = (ranked(*pair) for pair in enumerate(suggester.labels) if agent in (None, pair[1]))
    cards = []
    for _, rows in islice(merge(*each, key=lambda pair: -pair[0]), limit):
        shapes = [pool.shapes[row] for row in rows]
        if found := members_of(view, shapes, each=_MAX_SIZE // len(shapes)).values():
            mean = shares[rows].mean(axis=0)
            cards.append(card("group", [*chain(*found)], mean, suggester.labels))
    _add_keywords(cards)
    return cards


def clusters(vectors: Floats, shares: Floats) -> Iterator[Integers]:
    """Repeatedly take the request with most neighbours. The likeliest strays come last."""
    near = vectors @ vectors.T >= _MIN_SIMILARITY
    neighbours = near.sum(axis=1)
    while len(vectors) and neighbours.max() >= _MIN_SIZE:
        members = np.flatnonzero(near[middle := neighbours.argmax()])
        fit = vectors[members] @ vectors[middle] + _SHARE_WEIGHT * shares[members]
        members = members[np.argsort(-fit)[:_MAX_SIZE]]
        yield members
        neighbours -= near[:, members].sum(axis=1)
        neighbours[members] = 0
        near[:, members] = False


def _add_keywords(cards: list[Json]) -> None:
    """Pick terms that are common in a group of requests, and rare outside it."""
    counts = [
        Counter(term for member in one["members"] for term in extract_terms(member["text"]))
        for one in cards
    ]
    overall = sum(counts, Counter[str]())
    for one, own in zip(cards, counts, strict=True):
        ranked = sorted((-(count**2) / overall[term], term) for term, count in own.items())
        one["keywords"] = [display_term(term) for _, term in ranked[:_KEYWORDS] if own[term] > 1]
