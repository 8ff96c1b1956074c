"""What a model makes of each stored request: its embedding, and its likeliest labels."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from router_model import Decision, Router
from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.bundle.contents import Bundle
from router_model.model.arrays import Floats
from router_model.rules.policy import Policy
from serving.store.database import Connection
from serving.store.stored_request import StoredRequest

Candidates = Sequence[tuple[str, float]]

TOP_K = 10  # of a decision that gives candidates, so that little of its rest is other agents'

_KEPT_CANDIDATES = 5
_BARE_CHARACTERS = 100  # one line this short is taken whole, which saves reading it twice
_MAX_CHARACTERS = 500
_INT8 = 127


@dataclass(frozen=True)
class Embedded:
    shape: str | None
    candidates: Candidates  # best first, with out_of_scope as one of them
    vector: bytes


def ask_of(router: Router, stored: StoredRequest) -> str:
    """Return the words that the model takes as the request."""
    prediction = router.predict(stored.as_request(TOP_K))
    return prediction.ask if prediction else ""


def embed(
    bundle: Bundle, router: Router, stored: StoredRequest, decision: Decision | None = None
) -> Embedded:
    """The vector is that of the ask, so that a shared signature or template groups nothing."""
    decision = decision or router.route(stored.as_request(TOP_K))
    text = stored.text or " ".join(stored.turns()[-1].attachments)
    if stored.earlier or "\n" in text or len(text) > _BARE_CHARACTERS:
        text = ask_of(router, stored) or text
    vector = bundle.model.embed(text[:_MAX_CHARACTERS])
    scaled = np.rint(vector * (_INT8 / np.abs(vector).max())).astype(np.int8)
    return Embedded(stored.shape, candidates_of(decision), scaled.tobytes())


def candidates_of(decision: Decision) -> Candidates:
    shares = ((one.agent, one.confidence) for one in decision.candidates)
    return with_out_of_scope(shares, decision.reason)


def with_out_of_scope(shares: Iterable[tuple[str, float]], reason: str) -> Candidates:
    """The rest of the confidence belongs to no agent, unless to one that is out of service."""
    shares = list(shares)
    rest = 0 if reason == "agent_unavailable" else 1 - sum(share for _, share in shares)
    ranked = sorted([*shares, (OUT_OF_SCOPE, max(0, rest))], key=lambda pair: -pair[1])
    return [(name, round(share, 4)) for name, share in ranked[:_KEPT_CANDIDATES]]


def unit_vectors(vectors: Sequence[bytes]) -> Floats:
    """Decode at least one stored vector."""
    matrix = np.frombuffer(b"".join(vectors), np.int8).reshape(len(vectors), -1).astype(np.float32)
    matrix /= np.sqrt(np.vecdot(matrix, matrix))[:, None]
    return matrix


def dispute(candidates: Candidates, agent: str, policy: Policy) -> float:
    """Return the router's lead for another answer over this one, or 0 if it agrees."""
    names = policy.labels
    meant = {names.current(agent)}
    if agent == policy.rules.default_agent:  # it takes what no other agent fits
        meant.add(OUT_OF_SCOPE)
    own = max((share for name, share in candidates if names.current(name) in meant), default=0.0)
    return candidates[0][1] - own


def save(connection: Connection, router: Router, found: Sequence[Embedded]) -> None:
    """A request that was deleted meanwhile leaves no embedding. A new model disputes anew."""
    version = router.manifest.model_version
    rows = [
        (one.shape, version, one.candidates[0][0], json.dumps(one.candidates), one.vector)
        for one in found
    ]
    connection.executemany(
        "INSERT INTO embeddings SELECT ?, ?, ?, ?, ? "
        "WHERE EXISTS (SELECT 1 FROM requests WHERE shape = ?) "
        "OR EXISTS (SELECT 1 FROM labels WHERE shape = ?) "
        "ON CONFLICT (shape) DO UPDATE SET model_version = excluded.model_version, "
        "agent = excluded.agent, candidates = excluded.candidates, vector = excluded.vector",
        [(*row, row[0], row[0]) for row in rows],
    )
    query = "SELECT id, agent FROM labels WHERE shape = ? AND stands = 1 AND by_model = 1"
    disputes = [
        (dispute(one.candidates, agent, router.policy), label_id)
        for one in found
        for label_id, agent in connection.execute(query, (one.shape,)).fetchall()
    ]
    connection.executemany("UPDATE labels SET dispute = ? WHERE id = ?", disputes)
