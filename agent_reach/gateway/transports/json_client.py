"""JSON over HTTP to agents and tools, whose answers may be anything and of any size."""

import asyncio
from collections.abc import Mapping
from typing import Any

import aiohttp
from pydantic_core import from_json, to_json

from agent_reach.gateway.config.schema import Config
from agent_reach.gateway.storage.objects import Objects
from agent_reach.gateway.transports.json_split import FieldSplitter
from agent_reach.protocol.errors import NotMine, ReachError

_CONNECT_S = 3
_IDLE_S = 2  # less than servers keep a connection, or we would write to one that is closing
_CHUNK = 1 << 18
_MAX_MESSAGE = 300

# What an agent was refused is passed on as it is, and is not for another agent to evade.
DENIALS = ("TOOL_PERMISSION_DENIED", "CALL_PERMISSION_DENIED", "CALL_LOOP")


class NoAnswer(ReachError):
    """The instance failed, and not the agent's own work, so another instance may do better."""

    def __init__(self, message: str, *, may_have_started: bool, code: str = "AGENT_FAILED") -> None:
        super().__init__(code, message)
        self.may_have_started = may_have_started


class Courier:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_S),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_S),
            cookie_jar=aiohttp.DummyCookieJar(),  # one user's must not reach the next
            headers={"Content-Type": "application/json"},
        )

    async def exchange(
        self, url: str, body: Any, headers: Mapping[str, str], config: Config, large: str = ""
    ) -> tuple[int, Any]:
        """The status and the answer. With no body, a GET.

        In a large answer, a reference takes the place of the field named `large`.
        """
        method, data = ("GET", None) if body is None else ("POST", to_json(body))
        try:
            async with self.session.request(
                method, url, data=data, headers=headers, allow_redirects=False
            ) as response:
                start = bytearray()
                async for chunk in response.content.iter_any():
                    start += chunk
                    if len(start) > config.max_inline_bytes:
                        return response.status, await self._spilled(response, start, config, large)
                return response.status, from_json(start or b"null", allow_inf_nan=False)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise NoAnswer("It cannot be reached.", may_have_started=False) from error
        except aiohttp.ClientError as error:
            raise NoAnswer("The connection to it broke.", may_have_started=True) from error
        except ValueError as error:
            raise NoAnswer(
                "Its answer is not valid JSON, or is too large.", may_have_started=True
            ) from error
        except OSError as error:
            raise ReachError("AGENT_FAILED", "Its large output could not be stored.") from error

    async def _spilled(
        self, response: aiohttp.ClientResponse, start: bytearray, config: Config, large: str
    ) -> Any:
        if not large:
            raise ValueError("too large")
        object_id, file = await asyncio.to_thread(self._objects.create)
        splitter = FieldSplitter(large, file.write)
        try:
            try:
                chunk = bytes(start)
                while chunk:
                    await asyncio.to_thread(splitter.feed, chunk)
                    if splitter.size > config.max_output_bytes:
                        raise ValueError("too large")
                    chunk = await response.content.read(_CHUNK)
            finally:
                await asyncio.to_thread(file.close)
            fields = from_json(splitter.rest, allow_inf_nan=False)
            if not (splitter.size and isinstance(fields, dict)):
                raise ValueError("no such field")
        except BaseException:
            self._objects.delete(object_id)
            raise
        return fields | {large: self._objects.reference(object_id, splitter.size)}


def agents_error(error: Any, output: Any = None) -> ReachError:
    """From the `error` in an agent's answer, whatever its form."""
    details = error if isinstance(error, dict) else {"code": error, "message": error}
    code, message = str(details.get("code") or details.get("type")).upper(), details.get("message")
    if code == "NOT_MINE":
        return NotMine()
    if code == "AGENT_BUSY":
        return NoAnswer(told(message), may_have_started=False, code=code)
    return ReachError(code if code in DENIALS else "AGENT_FAILED", told(message), output)


def told(message: Any) -> str:
    """What an agent said of its failure, with no stack trace."""
    lines = str(message or "").strip().splitlines()
    if not lines or lines[0].startswith("Traceback"):
        return "It failed."
    return lines[0].partition("Traceback")[0][:_MAX_MESSAGE]
