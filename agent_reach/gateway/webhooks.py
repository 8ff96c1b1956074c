"""Telling a caller that its task has ended, at least once."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress

import aiohttp
from pydantic_core import to_json
from yarl import URL

from agent_reach.envelope import as_header
from agent_reach.gateway.records import TaskRecord
from agent_reach.gateway.state import State
from router_model.sqlite_file import StoreUnavailable

_PAUSES_S = (0, 0.5, 1, 2, 4, 8, 15, 30, 60, 120, 300, 600)
_TIMEOUT = aiohttp.ClientTimeout(total=10)


def is_allowed(address: str, hosts: Collection[str]) -> bool:
    """Read by the parser that will send it, so the two cannot disagree about the host."""
    try:
        url = URL(address)
        names = {url.host, f"{url.host_subcomponent}:{url.port}"}
    except ValueError:
        return False
    return url.scheme in ("http", "https") and any(host.lower() in names for host in hosts)


class Webhooks:
    def __init__(
        self, session: aiohttp.ClientSession, state: State, hosts: Callable[[], Collection[str]]
    ) -> None:
        self._session, self._state, self._hosts = session, state, hosts
        self._sending: set[asyncio.Task[None]] = set()

    def send(self, record: TaskRecord) -> None:
        sending = asyncio.create_task(self._keep_trying(record))
        self._sending.add(sending)
        sending.add_done_callback(self._sending.discard)

    def stop(self) -> None:
        """They stay pending on disk."""
        for sending in self._sending:
            sending.cancel()

    async def _keep_trying(self, record: TaskRecord) -> None:
        outcome = "failed"
        for pause in _PAUSES_S:
            await asyncio.sleep(pause)
            if not is_allowed(record.callback_url or "", self._hosts()):
                break
            if await self._post(record):
                outcome = "delivered"
                break
        with suppress(StoreUnavailable):
            await self._state.write("UPDATE tasks SET webhook = ? WHERE id = ?", outcome, record.id)

    async def _post(self, record: TaskRecord) -> bool:
        try:
            async with self._session.post(
                record.callback_url or "",
                data=to_json(record.to_dict()),
                headers={"x-trace-id": as_header(record.trace_id)},
                timeout=_TIMEOUT,
                allow_redirects=False,  # a redirect could lead to any host
            ) as response:
                return response.status < 300
        except (aiohttp.ClientError, TimeoutError, ValueError):
            return False
