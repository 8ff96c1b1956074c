"""The routes through which people label requests, and have them deleted."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace

from fastapi import FastAPI, Request

from router_model.agents.capabilities import OUT_OF_SCOPE
from server_platform.auth import Caller
from server_platform.errors import ApiError
from server_platform.sqlite_file import LOCK_TIMEOUT_S, StoreUnavailable
from serving.api.schemas import Deleted, Feedback, Labelled, add_post, error_responses
from serving.runtime.service import Service
from serving.store import labels
from serving.store.database import Connection
from serving.store.decisions import forget
from serving.store.embeddings import TOP_K, candidates_of, dispute
from serving.store.labels import Label
from serving.store.stored_request import StoredRequest

_RETRY_S = 0.03


class _NotFound(ApiError):
    def __init__(self) -> None:
        message = "The store holds no such decision. It may be past the retention period: "
        super().__init__(
            404, "unknown_decision", f'{message}send "text" in place of "decision_id".'
        )


def add_feedback_routes(app: FastAPI, service: Service) -> None:
    async def feedback(request: Request) -> Labelled:
        """Say which agent a request belongs to. The answer comes once the label is on disk."""
        caller = service.keys.authorize_write(request)
        body = await service.read_json(request, Feedback)
        if body.decision_id is None:
            stored = await asyncio.to_thread(lambda: service.recorder.stored(body.request()))
        elif labels.names_a_label(body.decision_id):  # easy to guess, so only for the console
            raise _NotFound
        else:
            (stored,) = await find_requests(service, [body.decision_id])
        return await asyncio.to_thread(_save, service, body, stored, caller)

    add_post(app, "/feedback", feedback, Feedback, Labelled, 403, 404, 409)

    @app.delete("/sessions/{session_id:path}", responses=error_responses(401, 403, 409, 503))
    def delete_session(request: Request, session_id: str) -> Deleted:
        """Delete a session's decisions and labels from the store."""
        service.keys.authorize_admin(request)
        return Deleted(**forget(service.recorder.store, "session_id", session_id))

    @app.delete("/users/{user_id:path}", responses=error_responses(401, 403, 503))
    def delete_user(request: Request, user_id: str) -> Deleted:
        """Delete a person's decisions and labels. With no store, there are none."""
        service.keys.authorize_admin(request)
        if not service.settings.store:
            return Deleted(decisions=0, labels=0)
        return Deleted(**forget(service.recorder.store, "user_id", user_id))


def _save(service: Service, body: Feedback, stored: StoredRequest, caller: Caller) -> Labelled:
    router, agent = service.live.router, body.agent or OUT_OF_SCOPE
    if body.agent and not stored.shape:
        raise ApiError(422, "no_text", "This request has no text, so there is nothing to learn.")
    stored = stored._replace(incumbent=body.incumbent or stored.incumbent)
    names = {OUT_OF_SCOPE, *router.policy.rules.agents, *(one.name for one in router.agents)}
    known = router.policy.labels.current(agent) in names
    label = Label(agent, given_by=caller.name, by_caller=not caller.is_admin, known_agent=known)
    if body.labelled_by == "model":  # how far the router disputes it orders the review
        candidates = candidates_of(router.route(stored.as_request(TOP_K)))
        label = replace(label, by_model=True, dispute=dispute(candidates, agent, router.policy))
    with service.recorder.store.writing() as connection:
        if body.decision_id:
            query = "UPDATE decisions SET incumbent = ? WHERE decision_id = ?"
            if not connection.execute(query, (stored.incumbent, body.decision_id)).rowcount:
                raise _NotFound  # it was deleted meanwhile
        label_id = labels.add(connection, stored, label, body.decision_id) if body.agent else None
        query = "SELECT 1 FROM labels WHERE id = ? AND clash = 1"
        disputed = bool(connection.execute(query, (label_id,)).fetchone())
    return Labelled(label_id=label_id, agent=body.agent, known_agent=known, disputed=disputed)


async def find_requests(service: Service, references: Sequence[str]) -> list[StoredRequest]:
    """Wait for a worker that has not written its batch of decisions yet."""
    store, deadline = service.recorder.store, time.monotonic() + LOCK_TIMEOUT_S

    def attempt(opened: AbstractContextManager[Connection]) -> list[StoredRequest]:
        with opened as connection:
            return require_requests(connection, references)

    while time.monotonic() < deadline:
        with suppress(_NotFound):
            return await asyncio.to_thread(attempt, store.reading())
        await asyncio.sleep(_RETRY_S)
    if service.recorder.failure:
        raise StoreUnavailable(service.recorder.failure)
    # The last attempt takes the lock, to tell a locked store from an unknown id.
    return await asyncio.to_thread(attempt, store.writing(timeout_s=10 * _RETRY_S))


def require_requests(connection: Connection, references: Sequence[str]) -> list[StoredRequest]:
    found = [labels.find_request(connection, reference) for reference in references]
    if None in found:
        raise _NotFound
    return list(filter(None, found))
