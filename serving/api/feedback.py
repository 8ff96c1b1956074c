"""The routes through which people label requests, and have them deleted."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NoReturn

from fastapi import FastAPI, Request

from router_model import RouteRequest
from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.schema.request import validated
from server_platform.errors import ApiError
from server_platform.sqlite_file import LOCK_TIMEOUT_S, StoreUnavailable
from serving.api.schemas import Deleted, Feedback, Labelled, add_post, error_responses
from serving.runtime.recorder import Recorder
from serving.runtime.service import Service
from serving.store import labels
from serving.store.database import Connection
from serving.store.decisions import delete_session
from serving.store.embeddings import TOP_K, candidates_of, dispute
from serving.store.stored_request import StoredRequest, to_stored

_RETRY_S = 0.03


def add_feedback_routes(app: FastAPI, service: Service) -> None:
    async def feedback(request: Request) -> Labelled:
        """Say which agent a request belongs to. The answer comes once the label is on disk."""
        service.keys.authorize_write(request)
        deadline = time.monotonic() + LOCK_TIMEOUT_S
        parsed = await service.read_json(request, partial(validated, Feedback))
        if parsed.decision_id is None:
            label_id = await asyncio.to_thread(_label_text, service, parsed, deadline)
        elif labels.names_a_label(parsed.decision_id):  # easy to guess, so only for the console
            _raise_not_found(service.recorder)
        else:
            label = labels.Label(parsed.agent, by_model=parsed.labelled_by == "model")
            (label_id,) = await label_decisions(service, [parsed.decision_id], label)
        router = service.live.router
        known = {agent.name for agent in router.agents}
        known |= {OUT_OF_SCOPE, *router.policy.rules.agents}
        is_known = router.policy.labels.current(parsed.agent) in known
        return Labelled(label_id=label_id, agent=parsed.agent, known_agent=is_known)

    add_post(app, "/feedback", feedback, Feedback, Labelled, 403, 404, 409)

    @app.delete("/sessions/{session_id:path}", responses=error_responses(401, 403, 409, 503))
    async def delete(request: Request, session_id: str) -> Deleted:
        """Delete a session's decisions and labels from the store."""
        service.keys.authorize_admin(request)
        store = service.recorder.store
        return Deleted(**await asyncio.to_thread(delete_session, store, session_id))


def _label_text(service: Service, body: Feedback, deadline: float) -> int:
    recorder = service.recorder
    request = RouteRequest(
        text=body.text,
        messages=body.messages,
        session_id=body.session_id,
        current_agent=body.current_agent,
    )
    stored = _require_text(to_stored(request, masked=recorder.masked))
    label = _weighed(service, stored, labels.Label(body.agent, body.labelled_by == "model"))
    with recorder.store.writing(timeout_s=deadline - time.monotonic()) as connection:
        return labels.add(connection, stored, label)


def _weighed(service: Service, stored: StoredRequest, label: labels.Label) -> labels.Label:
    """Note how far the router disputes a model's label, since that orders the review."""
    if not label.by_model:
        return label
    candidates = candidates_of(service.live.router.route(stored.as_request(TOP_K)))
    return replace(label, dispute=dispute(candidates, label.agent, service.live.router.policy))


async def label_decisions(
    service: Service, decision_ids: Sequence[str], label: labels.Label
) -> list[int]:
    """Label all decisions or none, waiting for a worker that has not written its batch yet."""
    recorder, deadline = service.recorder, time.monotonic() + LOCK_TIMEOUT_S

    def find_all(connection: Connection) -> Iterator[StoredRequest | None]:
        return (labels.find_request(connection, decision_id) for decision_id in decision_ids)

    def attempt() -> list[int] | None:
        last_try = time.monotonic() >= deadline
        with recorder.store.reading() as connection:
            seen = list(find_all(connection))
        if not (last_try or all(seen)):
            return None
        given = [_weighed(service, stored, label) if stored else label for stored in seen]
        # The last try takes the lock in any case, to tell a locked store from an unknown id.
        timeout_s = max(deadline - time.monotonic(), 10 * _RETRY_S)
        with recorder.store.writing(timeout_s=timeout_s) as connection:
            found = [stored or _raise_not_found(recorder) for stored in find_all(connection)]
            return [
                labels.add(connection, _require_text(stored), own, decision_id)
                for stored, own, decision_id in zip(found, given, decision_ids, strict=True)
            ]

    while (label_ids := await asyncio.to_thread(attempt)) is None:
        await asyncio.sleep(_RETRY_S)
    return label_ids


def _raise_not_found(recorder: Recorder) -> NoReturn:
    if recorder.failure:
        raise StoreUnavailable(recorder.failure)
    raise ApiError(
        404,
        "unknown_decision",
        "The store holds no such decision. It may be past the retention period: "
        'send "text" in place of "decision_id".',
    )


def _require_text(stored: StoredRequest) -> StoredRequest:
    if not stored.text:
        raise ApiError(422, "no_text", "This request has no text, so there is nothing to learn.")
    return stored
