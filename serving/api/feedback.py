"""The routes through which people label requests, and have them deleted."""

import asyncio
import time
from collections.abc import Sequence
from typing import NoReturn

from fastapi import FastAPI, Request

from router_model import RouteRequest
from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.schema.request import validated
from serving.api.schemas import Deleted, Feedback, Labelled, refusals, takes
from serving.platform.errors import ApiError
from serving.platform.sqlite_file import PATIENCE_S, StoreUnavailable
from serving.runtime.recorder import Recorder
from serving.runtime.service import Service, json_of
from serving.store import labels
from serving.store.decisions import delete_session
from serving.store.stored_request import Kept, kept_of

_RETRY_S = 0.03


def add_feedback(app: FastAPI, service: Service) -> None:
    async def feedback(request: Request) -> Labelled:
        """Say which agent a request belongs to. The answer comes once the label is on disk."""
        service.keys.authorize_write(request)
        recorder, deadline = service.recorder, time.monotonic() + PATIENCE_S
        body = await service.body_of(request)
        given = await asyncio.to_thread(lambda: validated(Feedback, json_of(body)))
        if given.decision_id is None:
            label_id = await asyncio.to_thread(_label_text, recorder, given, deadline)
        else:
            (label_id,) = await label_decisions(recorder, [given.decision_id], given.agent)
        router = service.live.router
        known = {OUT_OF_SCOPE, *router.policy.rules.agents, *(at.name for at in router.agents)}
        return Labelled(label_id=label_id, agent=given.agent, known_agent=given.agent in known)

    for prefix in ("", "/v1"):
        app.post(
            f"{prefix}/feedback",
            responses=refusals(400, 401, 403, 404, 409, 413, 422, 503),
            openapi_extra=takes(Feedback),
        )(feedback)

    @app.delete("/sessions/{session_id:path}", responses=refusals(401, 403, 409, 503))
    async def delete(request: Request, session_id: str) -> Deleted:
        """Delete a session's decisions and labels from the store."""
        service.keys.authorize_admin(request)
        store = service.recorder.store
        return Deleted(**await asyncio.to_thread(delete_session, store, session_id))


def _label_text(recorder: Recorder, given: Feedback, deadline: float) -> int:
    request = RouteRequest(text=given.text, messages=given.messages, session_id=given.session_id)
    kept = _with_text(kept_of(request, masked=recorder.masked))
    with recorder.store.writing(patience_s=deadline - time.monotonic()) as connection:
        return labels.add(connection, kept, given.agent, None)


async def label_decisions(recorder: Recorder, decision_ids: Sequence[str], agent: str) -> list[int]:
    """All or none. The worker that decided may not have written its batch yet, so this waits."""
    deadline = time.monotonic() + PATIENCE_S

    def attempt() -> list[int] | None:
        last_try = time.monotonic() >= deadline
        with recorder.store.reading() as connection:
            if not (last_try or all(labels.find_request(connection, at) for at in decision_ids)):
                return None
        # The last try takes the lock in any case, to tell a locked store from an unknown id.
        patience_s = max(deadline - time.monotonic(), 10 * _RETRY_S)
        with recorder.store.writing(patience_s=patience_s) as connection:
            found = [
                labels.find_request(connection, at) or _unknown(recorder) for at in decision_ids
            ]
            return [
                labels.add(connection, _with_text(kept), agent, decision_id)
                for decision_id, kept in zip(decision_ids, found, strict=True)
            ]

    while (label_ids := await asyncio.to_thread(attempt)) is None:
        await asyncio.sleep(_RETRY_S)
    return label_ids


def _unknown(recorder: Recorder) -> NoReturn:
    if recorder.failure:
        raise StoreUnavailable(recorder.failure)
    raise ApiError(
        404,
        "unknown_decision",
        "The store holds no such decision. It may be past the retention period: "
        'send "text" in place of "decision_id".',
    )


def _with_text(kept: Kept) -> Kept:
    if not kept.text:
        raise ApiError(422, "no_text", "This request has no text, so there is nothing to learn.")
    return kept
