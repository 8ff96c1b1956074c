"""JSON over HTTP to agents and tools, whose responses may hold anything and have any size."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
from pydantic_core import to_json
from yarl import URL

from agent_reach.gateway.core.errors import DeliveryError
from agent_reach.gateway.core.job import Job
from agent_reach.gateway.storage.objects import CHUNK_BYTES, ObjectStore, reference
from agent_reach.gateway.transports.large_json import FieldSplitter, JsonChecker
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.json_codec import decode_json

_CONNECT_TIMEOUT_S = 3
_KEEPALIVE_S = 2  # shorter than a server's, so that no request goes to a closing connection
_NOT_SENT = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
)
MALFORMED = (LookupError, TypeError, AttributeError)  # JSON of the wrong shape raises these

Headers = dict[str, str]
Spill = tuple[str, Job]  # the field of a response that may be large, and the task that it is for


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

    async def request(self, url: str, body: Any, headers: Headers, limit: int) -> tuple[int, Any]:
        """Returns the status and the response. See `open` and `read`."""
        async with self.open(url, body, headers) as response:
            return response.status, await self.read(response, limit)

    @asynccontextmanager
    async def open(
        self, url: str, body: Any, headers: Headers
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Posts the body, or sends a GET if there is none. Leaving the block ends the call."""
        method, data = ("GET", None) if body is None else ("POST", to_json(body))
        try:  # a redirect could lead to any host
            async with self.session.request(
                method, url, data=data, headers=headers, allow_redirects=False, proxy=proxy_for(url)
            ) as response:
                yield response
        except _NOT_SENT as error:
            raise DeliveryError("It cannot be reached.", started=False) from error
        except aiohttp.ClientError as error:
            raise DeliveryError("The connection to it broke.", started=True) from error

    async def read(
        self, response: aiohttp.ClientResponse, limit: int, spill: Spill | None = None
    ) -> Any:
        """Above the limit, the response's field that may spill goes to the object store."""
        head = bytearray()
        try:
            async for chunk in response.content.iter_any():
                head += chunk
                if len(head) > limit and spill:
                    return await self._spill(response, head, *spill)
                if len(head) > limit:
                    raise _TooLarge
            return decode_json(head or b"null")
        except ValueError as error:
            raise _unreadable(response, error) from error

    async def events(self, response: aiohttp.ClientResponse, limit: int) -> AsyncIterator[Any]:
        """Yields the JSON of each server-sent event, and None for OpenAI's `[DONE]`."""
        try:
            async for data in sse_data(response.content.iter_any(), limit):
                yield None if data == b"[DONE]" else decode_json(data)
        except ValueError as error:
            raise _unreadable(response, error) from error

    async def _spill(
        self, response: aiohttp.ClientResponse, head: bytearray, name: str, job: Job
    ) -> Any:
        checker = JsonChecker()
        try:
            async with self.objects.writing(job.owner, job.user_id) as (object_id, write):
                splitter, chunk = FieldSplitter(name, write), bytes(head)
                while chunk:
                    await asyncio.to_thread(_feed, chunk, checker, splitter)
                    if splitter.size > job.config.max_output_bytes:
                        raise _TooLarge
                    chunk = await response.content.read(CHUNK_BYTES)
                checker.close()
                fields = decode_json(splitter.rest)
                if not (splitter.size and isinstance(fields, dict)):
                    raise _TooLarge
        except aiohttp.ClientError:  # some of these are also OSError
            raise
        except OSError as error:
            raise ReachError("AGENT_FAILED", "Its large output could not be stored.") from error
        return fields | {name: reference(object_id, splitter.size)}


@lru_cache(1024)
def proxy_for(url: str) -> str | None:
    """Only HTTPS takes the environment's proxy, which would else read the tasks and tokens."""
    proxy = getproxies().get("https") if url.lower().startswith("https://") else None
    if not proxy or proxy_bypass(URL(url).host_port_subcomponent or ""):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _feed(chunk: bytes, checker: JsonChecker, splitter: FieldSplitter) -> None:
    checker.feed(chunk)
    splitter.feed(chunk)


def _unreadable(response: aiohttp.ClientResponse, error: ValueError) -> DeliveryError:
    if response.status >= 300:
        return DeliveryError(f"It answered with status {response.status}.", started=True)
    fault = "too large" if isinstance(error, _TooLarge) else "not valid JSON"
    return DeliveryError(f"Its answer is {fault}.", started=True)


async def sse_data(chunks: AsyncIterable[bytes], max_bytes: int) -> AsyncIterator[bytes]:
    """Yields each event's data. Raises `ValueError` for an event above `max_bytes`."""
    line, data, after_return = bytearray(), bytearray(), False
    async for chunk in chunks:
        pieces = (chunk.removeprefix(b"\n") if after_return else chunk).splitlines(keepends=True)
        after_return = chunk.endswith(b"\r")
        for piece in pieces:
            line += piece
            if len(line) + len(data) > max_bytes:
                raise ValueError("the event is too large")
            if not piece.endswith((b"\n", b"\r")):
                continue
            if line.startswith(b"data:"):
                data += line[5:]
            elif line.isspace() and (event := bytes(data.strip())):
                data.clear()
                yield event
            line.clear()
    # Some servers leave out the blank line after their last event.
    if event := bytes((data + line[5:] if line.startswith(b"data:") else data).strip()):
        yield event
