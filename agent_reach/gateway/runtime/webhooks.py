"""Telling a caller that its task has ended, at least once."""

import asyncio
from collections.abc import Callable, Collection

import aiohttp
from pydantic_core import to_json
from yarl import URL

from agent_reach.gateway.broker.callbacks import Callbacks
from agent_reach.gateway.broker.messages import LOCAL
from agent_reach.gateway.core.background import Chores
from agent_reach.gateway.core.records import TaskRecord
from agent_reach.gateway.storage.base import State
from agent_reach.gateway.storage.tables import TASKS
from agent_reach.protocol.envelope import as_header
from agent_reach.protocol.errors import ReachError

_PAUSES_S = (0, 0.5, 1, 2, 4, 8, 15, 30, 60, 120, 300, 600)
_MAX_PENDING = 20_000
_TIMEOUT = aiohttp.ClientTimeout(total=10)


def is_allowed(address: str, hosts: Collection[str]) -> bool:
    """Read by the parser that will send it, so the two cannot disagree about the host."""
    try:
        url = URL(address)
        names = {url.host, f"{url.host_subcomponent}:{url.port}"}
    except ValueError:
        return False
    return url.scheme in ("http", "https") and any(host.lower() in names for host in hosts)


def check_callback(address: str | None, hosts: Collection[str]) -> None:
    if address and not is_allowed(address, hosts):
        raise ReachError("CALLBACK_NOT_ALLOWED", "That host is not among callback_hosts.")


class Webhooks:
    def __init__(
        self,
        session: aiohttp.ClientSession,
        callbacks: Callbacks,
        state: State,
        hosts: Callable[[], Collection[str]],
    ) -> None:
        self._session, self._callbacks, self._state, self._hosts = session, callbacks, state, hosts
        self._sending = Chores()

    def send(self, record: TaskRecord) -> None:
        if len(self._sending) < _MAX_PENDING:
            self._sending.start(self._send(record))
        else:
            self._note(record, delivered=False)

    def stop(self) -> None:
        """They stay pending in the state."""
        self._sending.stop()

    async def _send(self, record: TaskRecord) -> None:
        is_local = (record.callback_url or "").startswith(LOCAL)
        deliver = self._callbacks.deliver if is_local else self._keep_trying
        self._note(record, delivered=await deliver(record))

    def _note(self, record: TaskRecord, *, delivered: bool) -> None:
        outcome = "delivered" if delivered else "failed"
        self._state.put_later(TASKS, record.row() | {"webhook": outcome})

    async def _keep_trying(self, record: TaskRecord) -> bool:
        for pause in _PAUSES_S:
            await asyncio.sleep(pause)
            if not is_allowed(record.callback_url or "", self._hosts()):
                break
            if await self._post(record):
                return True
        return False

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
