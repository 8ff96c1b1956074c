"""Finding requests that wait for a label: by their words, and by likeness to others."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from router_model.model.arrays import Floats
from router_model.text.normalisation import normalise, words
from serving.console.pool import pool_of
from serving.console.suggestions import Suggester
from serving.console.view import Json, StoreView, card, members_of, request_member
from serving.store.embeddings import unit_vectors

_MAX_MATCHES = 20_000  # decisions, of which many may be the same request
_MAX_FOUND = 100
_MAX_WORDS = 8
_MAX_SIMILAR = 20
_MAX_SCANNED = 200_000  # embeddings
_CHUNK = 2000
_SHORTLIST = 400  # nearest by embedding, which are then ranked by their words as well
_LEXICAL_WEIGHT = 0.5
_MAX_CHARACTERS = 300  # of a text, from which terms are taken
_MIN_LETTERS = 3


def has_words(query: str) -> tuple[str, list[str]]:
    """Return the SQL, and its values, for a text that holds every word of the query."""
    escaped = [re.sub("[!%_]", r"!\g<0>", word) for word in query.split()[:_MAX_WORDS]] or [""]
    sql = " AND ".join(["lower(text) LIKE lower(?) ESCAPE '!'"] * len(escaped))
    return sql, [f"%{word}%" for word in escaped]


def search(view: StoreView, query: str) -> Json:
    """Return the newest requests that hold the query's words, as one card."""
    (matches, patterns), (waiting, values) = has_words(query), view.waiting("decisions")
    rows = view.rows(
        f"SELECT shape, content FROM decisions WHERE {matches} AND {waiting} AND shape IS NOT NULL "
        "ORDER BY id DESC LIMIT ?",
        *(*patterns, *values, _MAX_MATCHES),
    )
    requests = list(dict.fromkeys(map(tuple, rows)))
    members = [one for keys in requests[:_MAX_FOUND] for one in request_member(view, *keys)]
    pool, suggester = pool_of(view, (one["shape"] for one in members)), Suggester(view)
    shares = suggester(pool).sum(axis=0) / max(1, len(pool.shapes))
    found = card("search", members, shares, suggester.labels)
    return found | {"has_more": len(requests) > _MAX_FOUND or len(rows) == _MAX_MATCHES}


def similar(view: StoreView, shapes: Sequence[str], query: str) -> list[Json]:
    """Return the requests most like these, or like the query if there are none.

    A fine-tuned encoder blurs subjects that no agent has, so shared words count too.
    """
    texts = [one["text"] for (one,) in members_of(view, shapes).values()] or [query]
    vectors = pool_of(view, shapes).vectors
    centre = vectors.sum(axis=0) if vectors.any() else view.bundle.model.embed(texts[0])
    cosines = _nearest(view, centre / np.linalg.norm(centre), {*shapes, *view.skipped})
    members = {shape: one for shape, (one,) in members_of(view, cosines).items()}
    lexical = _lexical_similarity(texts, [one["text"] for one in members.values()])
    scores = np.array([cosines[shape] for shape in members]) + _LEXICAL_WEIGHT * lexical
    listed = list(members.values())
    return [listed[row] for row in np.argsort(-scores)[:_MAX_SIMILAR]]


def _nearest(view: StoreView, centre: Floats, ignored: set[str]) -> dict[str, float]:
    settled, values = view.settled("labels")
    unlabelled, more = view.unlabelled("requests")
    done = f"SELECT shape FROM (SELECT DISTINCT shape FROM labels WHERE {settled}) AS done "
    done += f"WHERE NOT EXISTS (SELECT 1 FROM requests WHERE shape = done.shape AND {unlabelled})"
    ignored |= {shape for (shape,) in view.rows(done, *values, *more)}
    # With no condition, the table is read in the order in which it lies on disk.
    cursor = view.connection.execute(
        "SELECT shape, model_version, vector FROM embeddings LIMIT ?", (_MAX_SCANNED,)
    )
    shapes: list[str] = []
    cosines: list[float] = []
    version = view.version
    while chunk := cursor.fetchmany(_CHUNK):
        if rows := [row for row in chunk if row[1] == version and row[0] not in ignored]:
            shapes += [row[0] for row in rows]
            cosines += (unit_vectors([row[2] for row in rows]) @ centre).tolist()
    return {shapes[row]: cosines[row] for row in np.argsort(cosines)[-_SHORTLIST:]}


def _lexical_similarity(examples: Sequence[str], texts: Sequence[str]) -> Floats:
    """Return the TF-IDF cosine of each text to the examples as a whole."""
    wanted = Counter(term for text in examples for term in extract_terms(text))
    terms = list(map(extract_terms, texts))
    uses = Counter(term for found in terms for term in found)
    idf = {term: math.log((1 + len(texts)) / (1 + uses[term])) for term in (*uses, *wanted)}
    length = math.hypot(*(count * idf[term] for term, count in wanted.items()))

    def cosine(found: set[str]) -> float:
        shared = sum(wanted[term] * idf[term] ** 2 for term in found)
        return shared and shared / (length * math.hypot(*(idf[term] for term in found)))

    return np.array(list(map(cosine, terms)))


def extract_terms(text: str) -> set[str]:
    """Return words and Chinese character bigrams, spelt as the lexicon names them."""
    found = words(normalise(text[:_MAX_CHARACTERS]))
    single = [len(word) == 1 and not word.isascii() for word in found]
    pairs = zip(pairwise(found), pairwise(single), strict=True)
    whole = {word for word in found if len(word) >= _MIN_LETTERS and word.isalpha()}
    return whole | {" ".join(pair) for pair, both in pairs if all(both)}


def display_term(term: str) -> str:
    return term.replace(" ", "")
