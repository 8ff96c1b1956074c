"""Agents that are OpenAI-compatible chat endpoints."""

import json
from collections.abc import AsyncIterator
from typing import Any

import aiohttp
from yarl import URL

from agent_reach.gateway.core.completions import (
    CHAT_TYPE,
    Chunk,
    Completion,
    chunk_of,
    completion_with,
)
from agent_reach.gateway.core.errors import DeliveryError, rate_limited, sanitize
from agent_reach.gateway.core.job import AgentOutput, Job
from agent_reach.gateway.transports.base import Attempt
from agent_reach.gateway.transports.json_client import MALFORMED, JsonClient
from agent_reach.protocol.envelope import EVENT_STREAM, GATEWAY_HEADER, TOKEN_HEADER, text_of
from agent_reach.protocol.errors import ReachError

_ROUTING_HEADER = "x-reach-routing"  # an endpoint may refuse a field that it does not know
_PATH = "/chat/completions"
_BAD_REQUEST = 400, 413, 422
_MAX_TOOL_CALLS = 1000


async def send_chat(client: JsonClient, attempt: Attempt) -> AgentOutput:
    """The output is the completion, with its text as `summary`."""
    job, limit = attempt.job, attempt.job.config.max_body_bytes
    body = _request(job, attempt.agent, await client.objects.resolve(job.task.input, job))
    async with client.open(_address(attempt.url), body, _headers(attempt)) as response:
        try:
            if response.status >= 300:
                raise await _refusal(client, response, limit)
            if response.content_type == EVENT_STREAM:
                fields = await _relay(client.events(response, limit), attempt)
            elif (fields := await client.read(response, limit)).get("error"):
                raise _reported(fields["error"])
            text = fields["choices"][0]["message"].get("content")
        except MALFORMED as error:
            raise DeliveryError("Its answer is no chat completion.", started=True) from error
    return fields | {"summary": text if isinstance(text, str) else ""}, {}


def _request(job: Job, agent: str, body: Any) -> Any:
    """Only a chat's input is passed on whole, since an endpoint may refuse unknown fields."""
    if not (isinstance(body, dict) and isinstance(body.get("messages"), list)):
        text = text_of(body) or json.dumps(body, ensure_ascii=False)
        body = {"messages": [{"role": "user", "content": text}]}
    elif job.task.type != CHAT_TYPE:
        body = {"messages": body["messages"]}
    if not job.stream:
        body = {name: value for name, value in body.items() if name != "stream_options"}
    model = job.config.agents[agent].model or agent
    return body | {"model": model, "stream": job.stream is not None}


async def _relay(chunks: AsyncIterator[Chunk | None], attempt: Attempt) -> Any:
    """Passes each piece on, and returns the completion that they make.

    A first chunk often has only a role. It is held back, so that another agent can still
    answer if this one dies before it says anything.
    """
    message, has_begun = _StreamedMessage(attempt.job.config.max_inline_bytes), False
    async for chunk in chunks:
        if chunk is None:
            completion = message.completion()
            if has_begun and not message.finish_reason:
                await attempt.emit(chunk_of({}, completion["choices"][0]["finish_reason"]))
            return completion
        if not _is_chunk(chunk):
            raise DeliveryError("Its answer is no chat completion.", started=True)
        if chunk.get("error"):
            raise _reported(chunk["error"])
        message.add(chunk)
        if has_begun := has_begun or _has_substance(chunk):
            await attempt.emit(chunk)
    if not message.finish_reason:
        raise DeliveryError("Its answer broke off.", started=True)
    return message.completion()


async def _refusal(client: JsonClient, response: aiohttp.ClientResponse, limit: int) -> ReachError:
    """Only a complaint about the request is quoted. Others may show a part of a key."""
    status = response.status
    if status == 429:
        return rate_limited(response.headers, started=False)
    if status in _BAD_REQUEST:
        try:
            fields = await client.read(response, limit)
            error = fields.get("error") or fields
        except (DeliveryError, AttributeError):
            error = {}
        details = error if isinstance(error, dict) else {"message": error}
        message = details.get("message") or f"It refused the request, with status {status}."
        names = (name for name in ("code", "param") if isinstance(details.get(name), str))
        return ReachError("INVALID_REQUEST", sanitize(message), {n: details[n] for n in names})
    hint = " Check its endpoint, model and api_key." if status in (401, 403, 404) else ""
    code = "AGENT_BUSY" if status == 503 else "AGENT_FAILED"
    started = status >= 500 and status != 503
    return DeliveryError(f"It answered with status {status}.{hint}", code, started=started)


def _address(endpoint: str) -> str:
    """The endpoint is a base URL, as OpenAI's clients take it, or the whole address."""
    url = URL(endpoint)
    return str(url.with_path(url.path.rstrip("/").removesuffix(_PATH) + _PATH, keep_query=True))


def _headers(attempt: Attempt) -> dict[str, str]:
    """A model's provider gets no task token, unless the agent is given something to call."""
    job, agent = attempt.job, attempt.job.config.agents[attempt.agent]
    headers = attempt.headers | {_ROUTING_HEADER: json.dumps(job.routing)}
    if not (agent.may_call or job.snapshot.tools.get(attempt.agent)):
        del headers[TOKEN_HEADER], headers[GATEWAY_HEADER]
    return headers | ({"Authorization": f"Bearer {agent.key}"} if agent.key else {})


def _reported(error: Any) -> ReachError:
    message = error.get("message") if isinstance(error, dict) else error
    return ReachError("AGENT_FAILED", sanitize(message))


def _is_chunk(value: Any) -> bool:
    """Checks the part of a chunk's shape that the gateway itself relies on."""
    choices = value.get("choices") or [] if isinstance(value, dict) else None
    return isinstance(choices, list) and all(
        isinstance(choice, dict)
        and isinstance(choice.get("index"), int | None)
        and isinstance(choice.get("delta"), dict | None)
        for choice in choices
    )


def _has_substance(chunk: Chunk) -> bool:
    """Returns whether the chunk has more than a role."""
    return any(
        choice.get("finish_reason") or any(_delta(choice)[k] for k in _delta(choice) if k != "role")
        for choice in chunk.get("choices") or ()
    )


class _StreamedMessage:
    """The first choice of a stream, put together. Text past `max_chars` is not kept."""

    def __init__(self, max_chars: int) -> None:
        self.finish_reason: str | None = None
        self._room = max_chars
        self._texts: list[str] = []
        self._calls: dict[Any, tuple[Any, Any, list[str]]] = {}  # an id, a name and arguments
        self._usage: Any = None

    def add(self, chunk: Chunk) -> None:
        self._usage = chunk.get("usage") or self._usage
        for choice in chunk.get("choices") or ():
            delta = _delta(choice)
            if choice.get("index"):
                continue
            self.finish_reason = choice.get("finish_reason") or self.finish_reason
            self._keep(self._texts, delta.get("content"))
            for call in delta.get("tool_calls") or ():
                function, key = call.get("function") or {}, call.get("index", call.get("id"))
                if len(self._calls) < _MAX_TOOL_CALLS:
                    entry = self._calls.setdefault(key, (call.get("id"), function.get("name"), []))
                    self._keep(entry[2], function.get("arguments"))

    def _keep(self, pieces: list[str], piece: Any) -> None:
        if piece and isinstance(piece, str) and self._room > 0:
            pieces.append(piece[: self._room])
            self._room -= len(piece)

    def completion(self) -> Completion:
        message: dict[str, Any] = {"content": "".join(self._texts)}
        for call_id, name, arguments in self._calls.values():
            function = {"name": name, "arguments": "".join(arguments)}
            call = {"id": call_id, "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(call)
        reason = self.finish_reason or ("tool_calls" if self._calls else "stop")
        return completion_with(message, reason) | {"usage": self._usage}


def _delta(choice: dict[str, Any]) -> dict[str, Any]:
    return choice.get("delta") or {}
