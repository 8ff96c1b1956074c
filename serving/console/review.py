"""The review queue: doubtful labels, the requests that would teach most, and a random sample."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from router_model.model.arrays import Floats
from router_model.model.lexicon import features
from router_model.text.normalisation import normalise
from serving.console.pool import Pool, pool_of, window
from serving.console.suggestions import Suggester
from serving.console.view import Json, StoreView, card, labelled_member, member, members_of
from serving.store.database import not_in, placeholders, rows_for
from serving.store.decisions import review_priority
from serving.store.labels import CLASHES, standing
from serving.store.sample import draw
from serving.store.stored_request import StoredRequest

Mode = Literal["mixed", "sample"]

_SAMPLE_EVERY = 4
_CLOSEST_CALLS = 250  # of the whole store, as the router saw them, beside the window
_POOL_FACTOR = 5  # times the length of a page
_MIN_JACCARD = 0.7  # between the lexical features of near-duplicates
_MAX_COMPARED = 500  # characters. Longer texts may share a template and differ in the ask.
_MAX_MEMBERS = 8
_BESIDES_WORDS = ("earlier", "current_agent", "attachments", "fields")
_REPEAT_DISCOUNT = 0.9  # a second close call between the same two agents teaches less
_FAIR_SHARE = 0.75  # of the agents' mean count of labels. One with fewer is served first.
_LIKELY = 0.7  # the share at which a request will probably count for a starved agent


def review_queue(view: StoreView, limit: int, mode: Mode = "mixed") -> list[Json]:
    suggester = Suggester(view)
    if mode == "sample":
        return _sample(view, suggester, limit)
    wanted = limit - limit // _SAMPLE_EVERY
    cards = _clashing_labels(view, suggester, wanted)
    cards += _doubtful_labels(view, suggester, wanted - len(cards))
    if len(cards) < wanted:
        shown = {one["members"][0]["shape"] for one in cards}
        cards += _most_instructive(view, suggester, wanted - len(cards), shown)
    sample = _sample(view, suggester, min(limit - len(cards), len(cards) // (_SAMPLE_EVERY - 1)))
    for number, drawn in enumerate(sample, 1):
        cards.insert(number * _SAMPLE_EVERY - 1, drawn)
    return cards


def _singles(view: StoreView, suggester: Suggester, kind: str, members: list[Json]) -> list[Json]:
    pool = pool_of(view, (one["shape"] for one in members))
    shares = dict(zip(pool.shapes, suggester(pool), strict=True))
    return [card(kind, [one], shares[one["shape"]], suggester.labels) for one in members]


def _sample(view: StoreView, suggester: Suggester, limit: int) -> list[Json]:
    """The reviewer sees neither an earlier label nor where the request went, which would sway."""
    drawn = draw(view.connection, view.version, limit, view.skipped)
    return _singles(
        view, suggester, "sample", [member(view, row, row["decision_id"]) for row in drawn]
    )


def _clashing_labels(view: StoreView, suggester: Suggester, limit: int) -> list[Json]:
    """A card has all labels of one request. Admins' conflicts come before callers' disputes."""
    cards: dict[tuple[str, str], Json] = {}
    for row in view.rows(
        f"SELECT * FROM labels WHERE {CLASHES} AND {not_in('shape', view.skipped)} "
        "ORDER BY by_caller, id DESC LIMIT ?",
        *(*view.skipped, limit),
    ):
        others = standing(view.connection, StoredRequest.from_row(row))
        labels = {one["id"]: labelled_member(view, one) for one in (*others, row)}
        given = dict.fromkeys(view.names.current(one["label"]) for one in labels.values())
        if row["by_caller"] or len(given) > 1:
            kind = "caller" if row["by_caller"] else "conflict"
            (found,) = _singles(view, suggester, kind, [labels[row["id"]]])
            given |= {one["agent"]: None for one in found["candidates"] if one["confidence"]}
            agents = [{"agent": name} for name in given if name in suggester.labels[:-1]][:3]
            found |= {"members": [*labels.values()], "candidates": agents, "proposal": None}
            cards.setdefault((row["shape"], row["content"]), found)
    return list(cards.values())


def _doubtful_labels(view: StoreView, suggester: Suggester, limit: int) -> list[Json]:
    """List a model's labels that the router disputes, and then those of agents that were split."""
    waiting, values = view.waiting("labels")
    select = f"SELECT * FROM labels WHERE stands = 1 AND {waiting}"
    rows = view.rows(f"{select} AND dispute > 0 ORDER BY dispute DESC LIMIT ?", *values, limit)
    disputed = [labelled_member(view, row) for row in rows if row["agent"] not in view.split]
    cards = _singles(view, suggester, "disputed", disputed)
    if view.split:
        # Any of them, even if a request of the same shape has its new label.
        rows = view.rows(
            f"SELECT * FROM labels WHERE stands = 1 AND agent IN ({placeholders(view.split)}) "
            f"AND {not_in('shape', view.skipped)} LIMIT ?",
            *(*view.split, *view.skipped, limit - len(cards)),
        )
        cards += _singles(view, suggester, "split", [labelled_member(view, row) for row in rows])
    return cards


@dataclass
class _Duplicates:
    members: list[Json]
    shares: Floats
    terms: frozenset[int]
    priority: float

    def resembles(self, other: "_Duplicates") -> bool:
        sizes = len(self.terms), len(other.terms)
        similar_size = min(sizes) > _MIN_JACCARD * max(sizes)
        if not (similar_size and self.shares.argmax() == other.shares.argmax()):
            return False
        shared = len(self.terms & other.terms)
        return shared >= _MIN_JACCARD * (sum(sizes) - shared)


def _most_instructive(
    view: StoreView, suggester: Suggester, limit: int, shown: set[str]
) -> list[Json]:
    waiting, values = view.waiting("requests")
    query = f"SELECT shape FROM requests WHERE {waiting} ORDER BY priority DESC LIMIT ?"
    closest = [shape for (shape,) in view.rows(query, *values, max(limit, _CLOSEST_CALLS))]
    pool = pool_of(view, (shape for shape in (*closest, *window(view)) if shape not in shown))
    shares = suggester(pool)
    starved = list(islice(_for_starved_agents(view, shares), (limit + 1) // 2))
    priorities = _priorities(view, pool, shares)
    priorities[starved] = np.inf
    rows = np.argsort(-priorities, kind="stable")[: _POOL_FACTOR * limit].tolist()
    members = members_of(view, [pool.shapes[row] for row in rows], each=_MAX_MEMBERS)
    found: list[_Duplicates] = []
    for row in rows:
        if not (alike := members.get(pool.shapes[row])):
            continue
        one = alike[0]
        comparable = not (any(map(one.get, _BESIDES_WORDS)) or one["text"][_MAX_COMPARED:])
        terms = frozenset(features(normalise(one["text"])) if comparable else ())
        own = _Duplicates(alike, shares[row], terms, priorities[row])
        if (similar := next((other for other in found if other.resembles(own)), None)) is None:
            found.append(own)
        else:
            similar.members += alike[: _MAX_MEMBERS - len(similar.members)]
    best = _varied(found)[:limit]
    return [card("uncertain", one.members, one.shares, suggester.labels) for one in best]


def _priorities(view: StoreView, pool: Pool, shares: Floats) -> Floats:
    """Close calls come first. A frequent request counts up to double."""
    query = "SELECT shape, max(decisions) FROM requests WHERE shape IN ({}) GROUP BY shape"
    seen = dict(map(tuple, rows_for(view.connection, query, pool.shapes)))
    repeats = np.array([seen.get(shape, 1) - 1 for shape in pool.shapes])
    top_two = -np.sort(-shares[:, :-1])[:, :2]
    priorities: Floats = np.array(list(map(review_priority, top_two.tolist())))
    priorities *= 1 + repeats / (repeats + 20)
    return priorities


def _for_starved_agents(view: StoreView, shares: Floats) -> Iterator[int]:
    """Close calls cluster on a few agents. Yield a likely request for each that falls behind."""
    counts = np.array([count.by_person for count in view.counts.values()][:-1])
    proposals = shares.argmax(axis=1)
    for column in counts.argsort(kind="stable").tolist():
        own = np.flatnonzero(proposals == column)
        if len(own) and counts[column] < _FAIR_SHARE * counts.mean():
            yield int(own[np.abs(shares[own, column] - _LIKELY).argmin()])


def _varied(found: list[_Duplicates]) -> list[_Duplicates]:
    counts: Counter[frozenset[int]] = Counter()
    for one in found:
        top_two = frozenset(one.shares[:-1].argsort()[-2:].tolist())
        one.priority *= _REPEAT_DISCOUNT ** counts[top_two]
        counts[top_two] += 1
    return sorted(found, key=lambda one: -one.priority)
