"""JSON over HTTP to agents and tools, whose responses may hold anything and have any size."""

import asyncio
from typing import Any

import aiohttp
from pydantic_core import from_json, to_json

from agent_reach.gateway.config.schema import Config
from agent_reach.gateway.core.errors import DeliveryError
from agent_reach.gateway.storage.objects import CHUNK_BYTES, ObjectStore, reference
from agent_reach.gateway.transports.json_split import FieldSplitter
from agent_reach.protocol.errors import ReachError

_CONNECT_TIMEOUT_S = 3
_KEEPALIVE_S = 2  # shorter than a server's, so that no request goes to a closing connection

Headers = dict[str, str]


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
        """Posts the body, or sends a GET if there is none. Returns the status and the response.

        If the response is large, its field named `spill` goes to the object store.
        """
        method, data = ("GET", None) if body is None else ("POST", to_json(body))
        try:
            async with self.session.request(
                method, url, data=data, headers=headers, allow_redirects=False
            ) as response:
                head = bytearray()
                async for chunk in response.content.iter_any():
                    head += chunk
                    if len(head) > config.max_inline_bytes:
                        return response.status, await self._spill(response, head, config, spill)
                return response.status, from_json(head or b"null", allow_inf_nan=False)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise DeliveryError("It cannot be reached.", started=False) from error
        except aiohttp.ClientError as error:
            raise DeliveryError("The connection to it broke.", started=True) from error
        except ValueError as error:
            message = "Its answer is not valid JSON, or is too large."
            raise DeliveryError(message, started=True) from error
        except OSError as error:
            raise ReachError("AGENT_FAILED", "Its large output could not be stored.") from error

    async def _spill(
        self, response: aiohttp.ClientResponse, head: bytearray, config: Config, name: str
    ) -> Any:
        if not name:
            raise ValueError("too large")
        async with self.objects.writing() as (object_id, write):
            splitter, chunk = FieldSplitter(name, write), bytes(head)
            while chunk:
                await asyncio.to_thread(splitter.feed, chunk)
                if splitter.size > config.max_output_bytes:
                    raise ValueError("too large")
                chunk = await response.content.read(CHUNK_BYTES)
            fields = from_json(splitter.rest, allow_inf_nan=False)
            if not (splitter.size and isinstance(fields, dict)):
                raise ValueError("no such field")
        return fields | {name: reference(object_id, splitter.size)}
