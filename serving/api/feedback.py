"""The routes through which people label requests, and have them deleted."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from fastapi import FastAPI, Request

from router_model import RouteRequest
from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.schema.request import validated
from server_platform.auth import Caller
from server_platform.errors import ApiError
from server_platform.sqlite_file import LOCK_TIMEOUT_S, StoreUnavailable
from serving.api.schemas import Deleted, Feedback, Labelled, add_post, error_responses
from serving.runtime.service import Service
from serving.store import labels
from serving.store.database import Connection
from serving.store.decisions import forget
from serving.store.embeddings import TOP_K, candidates_of, dispute
from serving.store.stored_request import StoredRequest

_RETRY_S = 0.03

_Result = TypeVar("_Result")


def add_feedback_routes(app: FastAPI, service: Service) -> None:
    async def feedback(request: Request) -> Labelled:
        """Say which agent a request belongs to. The answer comes once the label is on disk."""
        caller = service.keys.authorize_write(request)
        if not (caller.is_admin or service.keys.required):  # a site that points its name at us
            service.keys.authorize_admin(request)
        body = await service.read_json(request, partial(validated, Feedback))
        if body.decision_id is None:
            stored = await asyncio.to_thread(
                service.recorder.stored, RouteRequest.parse(body.request())
            )
        elif labels.names_a_label(body.decision_id):  # easy to guess, so only for the console
            raise _not_found()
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
    label = _label_of(service, body, stored, caller) if body.agent else None
    stored = stored._replace(incumbent=body.incumbent or stored.incumbent)
    with service.recorder.store.writing() as connection:
        if body.decision_id:
            require_requests(connection, [body.decision_id])
            query = "UPDATE decisions SET incumbent = ? WHERE decision_id = ?"
            connection.execute(query, (stored.incumbent, body.decision_id))
        if label is None:
            return Labelled(label_id=None, agent=None, known_agent=True, disputed=False)
        label_id = labels.add(connection, _require_text(stored), label, body.decision_id)
        (clash,) = connection.execute(
            "SELECT clash FROM labels WHERE id = ?", (label_id,)
        ).fetchone()
    return Labelled(
        label_id=label_id, agent=label.agent, known_agent=label.known_agent, disputed=clash
    )


def _label_of(
    service: Service, body: Feedback, stored: StoredRequest, caller: Caller
) -> labels.Label:
    router, agent = service.live.router, body.agent or OUT_OF_SCOPE
    known = {OUT_OF_SCOPE, *router.policy.rules.agents, *(one.name for one in router.agents)}
    label = labels.Label(
        agent,
        by_model=body.labelled_by == "model",
        given_by=caller.name,
        by_caller=not caller.is_admin,
        known_agent=router.policy.labels.current(agent) in known,
    )
    if not label.by_model:
        return label
    # How far the router disputes a model's label orders the review.
    candidates = candidates_of(router.route(stored.as_request(TOP_K)))
    return replace(label, dispute=dispute(candidates, agent, router.policy))


async def find_requests(service: Service, references: Sequence[str]) -> list[StoredRequest]:
    """Wait for a worker that has not written its batch of decisions yet."""
    store, deadline = service.recorder.store, time.monotonic() + LOCK_TIMEOUT_S

    def attempt(is_last: bool) -> list[StoredRequest]:
        # The last one takes the lock, to tell a locked store from an unknown id.
        with store.writing(timeout_s=10 * _RETRY_S) if is_last else store.reading() as connection:
            return require_requests(connection, references)

    while True:
        is_last = time.monotonic() >= deadline
        try:
            return await asyncio.to_thread(attempt, is_last)
        except ApiError:
            if is_last and (failure := service.recorder.failure):
                raise StoreUnavailable(failure) from None
            if is_last:
                raise
        await asyncio.sleep(_RETRY_S)


def require_requests(connection: Connection, references: Sequence[str]) -> list[StoredRequest]:
    found = [labels.find_request(connection, reference) for reference in references]
    if None in found:
        raise _not_found()
    return list(filter(None, found))


def _not_found() -> ApiError:
    return ApiError(
        404,
        "unknown_decision",
        "The store holds no such decision. It may be past the retention period: "
        'send "text" in place of "decision_id".',
    )


def _require_text(stored: StoredRequest) -> StoredRequest:
    if not stored.shape:
        raise ApiError(422, "no_text", "This request has no text, so there is nothing to learn.")
    return stored
