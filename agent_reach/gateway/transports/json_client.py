"""JSON over HTTP to agents and tools, whose responses may hold anything and have any size."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
from pydantic_core import to_json

from agent_reach.gateway.config.schema import Config
from agent_reach.gateway.core.errors import DeliveryError
from agent_reach.gateway.storage.objects import CHUNK_BYTES, ObjectStore, reference
from agent_reach.gateway.transports.parsers.json_check import JsonChecker
from agent_reach.gateway.transports.parsers.json_split import FieldSplitter
from agent_reach.gateway.transports.parsers.sse import sse_data
from agent_reach.protocol.envelope import EVENT_STREAM
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.json_codec import decode_json

_CONNECT_TIMEOUT_S = 3
_KEEPALIVE_S = 2  # shorter than a server's, so that no request goes to a closing connection

Headers = dict[str, str]


class _TooLarge(ValueError):
    pass


class JsonClient:
    def __init__(self, objects: ObjectStore) -> None:
        self.objects = objects
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEPALIVE_S),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_TIMEOUT_S),
            cookie_jar=aiohttp.DummyCookieJar(),  # one user's cookies must not reach the next
            headers={"Content-Type": "application/json"},
        )

    async def request(
        self, url: str, body: Any, headers: Headers, config: Config, spill: str = ""
    ) -> tuple[int, Any]:
        """Returns the status and the response. See `open` and `read`."""
        async with self.open(url, body, headers) as response:
            limits = config.max_inline_bytes, spill, config.max_output_bytes
            return response.status, await self.read(response, *limits)

    @asynccontextmanager
    async def open(
        self, url: str, body: Any, headers: Headers
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Posts the body, or sends a GET if there is none. Leaving the block ends the call."""
        method, data = ("GET", None) if body is None else ("POST", to_json(body))
        try:
            async with self.session.request(
                method, url, data=data, headers=headers, allow_redirects=False
            ) as response:
                yield response
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise DeliveryError("It cannot be reached.", started=False) from error
        except aiohttp.ClientError as error:
            raise DeliveryError("The connection to it broke.", started=True) from error

    async def read(
        self, response: aiohttp.ClientResponse, limit: int, spill: str = "", max_spill: int = 0
    ) -> Any:
        """Above the limit, the response's field named `spill` goes to the object store."""
        head = bytearray()
        try:
            async for chunk in response.content.iter_any():
                head += chunk
                if len(head) > limit:
                    return await self._spill(response, head, spill, max_spill)
            return _decode(head or b"null")
        except ValueError as error:
            raise _unreadable(response, error) from error

    async def events(self, response: aiohttp.ClientResponse, limit: int) -> AsyncIterator[Any]:
        """Yields the JSON of each server-sent event, and None for OpenAI's `[DONE]`."""
        try:
            async for data in sse_data(response.content.iter_any(), limit):
                yield None if data == b"[DONE]" else _decode(data)
        except ValueError as error:
            raise _unreadable(response, error) from error

    async def _spill(
        self, response: aiohttp.ClientResponse, head: bytearray, name: str, limit: int
    ) -> Any:
        if not name:
            raise _TooLarge
        checker = JsonChecker()
        try:
            async with self.objects.writing() as (object_id, write):
                splitter, chunk = FieldSplitter(name, write), bytes(head)
                while chunk:
                    await asyncio.to_thread(_feed, chunk, checker, splitter)
                    if splitter.size > limit:
                        raise _TooLarge
                    chunk = await response.content.read(CHUNK_BYTES)
                checker.close()
                fields = _decode(splitter.rest)
                if not (splitter.size and isinstance(fields, dict)):
                    raise _TooLarge
        except aiohttp.ClientError:  # some of these are also OSError
            raise
        except OSError as error:
            raise ReachError("AGENT_FAILED", "Its large output could not be stored.") from error
        return fields | {name: reference(object_id, splitter.size)}


def is_event_stream(response: aiohttp.ClientResponse) -> bool:
    return response.content_type == EVENT_STREAM


def _feed(chunk: bytes, checker: JsonChecker, splitter: FieldSplitter) -> None:
    checker.feed(chunk)
    splitter.feed(chunk)


def _decode(data: bytes | bytearray) -> Any:
    try:
        return decode_json(data)
    except ReachError as error:
        raise ValueError(error.message) from None


def _unreadable(response: aiohttp.ClientResponse, error: ValueError) -> DeliveryError:
    if response.status >= 300:
        return DeliveryError(f"It answered with status {response.status}.", started=True)
    fault = "too large" if isinstance(error, _TooLarge) else "not valid JSON"
    return DeliveryError(f"Its answer is {fault}.", started=True)
