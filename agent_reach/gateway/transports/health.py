"""What this replica knows of the configured agents' health."""

import asyncio
import time
from collections import defaultdict

from yarl import URL

from agent_reach.gateway.config.schema import AgentConfig, Config
from agent_reach.gateway.core.errors import CircuitBreaker, DeliveryError
from agent_reach.gateway.core.job import TaskToken
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.transports.json_client import proxy_for
from agent_reach.protocol.errors import ReachError

_EJECTION_S = 5.0  # how long an instance that failed is tried last
_PROBE_EVERY_S = 5.0
_PROBE_TIMEOUT_S = 1.0

_Address = tuple[str | None, int | None]


class UpstreamHealth:
    """Delivery learns from tasks alone. Probes only inform an operator who is looking."""

    def __init__(self, store: StateStore) -> None:
        self._store = store
        # The URLs whose last task failed to arrive or timed out, and until when each is tried last.
        self._failing: dict[str, float] = {}
        self._breakers: defaultdict[tuple[str, str], CircuitBreaker] = defaultdict(CircuitBreaker)
        self._unreachable: set[_Address] = set()
        self._next_probe = 0.0

    def is_ejected(self, url: str) -> bool:
        return time.monotonic() < self._failing.get(url, 0)

    def is_open(self, agent: str, url: str) -> bool:
        return self._breakers[agent, url].is_open

    def record_success(self, agent: str, url: str) -> None:
        self._failing.pop(url, None)
        self._breakers[agent, url].record_success()

    def record_failure(self, token: TaskToken, url: str, error: ReachError) -> None:
        """An operator sees every timeout, even one that the breaker does not count."""
        agent = token.agent
        if not isinstance(error, DeliveryError):
            self._failing.pop(url, None)
        elif error.code == "AGENT_TIMEOUT" and not token.awaited_tool:
            self._failing.setdefault(url, 0)
            self._store.alert("agent_timeout", agent)
        elif error.code == "AGENT_FAILED":
            self._failing[url] = time.monotonic() + _EJECTION_S
            self._store.alert("agent_unreachable", agent)
        settings = None if token.is_excused(error) else token.job.config.breaker_of(agent)
        if settings and self._breakers[agent, url].record_failure(error, settings):
            self._store.alert("breaker_open", agent)

    async def statuses(self, config: Config) -> dict[str, str]:
        """Returns each configured agent's status, which is that of its best instance."""
        if time.monotonic() >= self._next_probe:
            self._next_probe = time.monotonic() + _PROBE_EVERY_S
            urls = (item.url for agent in config.agents.values() for item in agent.instances)
            addresses = list(set(map(_address, urls)))
            found = await asyncio.gather(*map(_is_unreachable, addresses))
            self._unreachable = {key for key, down in zip(addresses, found, strict=True) if down}
        return {name: self._status(name, agent) for name, agent in config.agents.items()}

    def _status(self, name: str, agent: AgentConfig) -> str:
        urls = [item.url for item in agent.instances]
        if not (urls := [url for url in urls if _address(url) not in self._unreachable]):
            return "unreachable"
        if not (urls := [url for url in urls if not self.is_open(name, url)]):
            return "breaker_open"
        return "failing" if self._failing.keys() >= set(urls) else "listed"


def _address(url: str) -> _Address:
    """An A2A agent's card may be a file, which has no address. Nor is one behind a proxy tried."""
    try:
        return (None, None) if proxy_for(url) else (URL(url).raw_host, URL(url).port)
    except ValueError:
        return None, None


async def _is_unreachable(address: _Address) -> bool:
    """A probe only opens a TCP connection, since no protocol here has a health route."""
    if None in address:
        return False
    try:
        async with asyncio.timeout(_PROBE_TIMEOUT_S):
            _, writer = await asyncio.open_connection(*address)
    except (OSError, UnicodeError):
        return True
    writer.close()
    return False
