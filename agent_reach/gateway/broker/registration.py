"""The registration of agents: checking their ids, and giving the router their capability files."""

import time
from dataclasses import asdict, replace
from fnmatch import fnmatchcase
from typing import Any

from pydantic_core import to_json

from agent_reach.gateway.auth.agents import id_patterns_for
from agent_reach.gateway.broker.agents import Registration
from agent_reach.gateway.broker.connection import BROKER
from agent_reach.gateway.broker.registry import AgentRegistry, Entry
from agent_reach.gateway.config.loader import WatchedConfig
from agent_reach.protocol.envelope import validate
from agent_reach.protocol.errors import ReachError
from router_model import InputError
from router_model.agents.capabilities import capability_from

_MAX_BYTES = 1 << 17
_SYNC_S = 10  # a routing service with no store loses added agents when it restarts


def parse_registration(fields: dict[str, Any]) -> Registration:
    if len(to_json(fields)) > _MAX_BYTES:
        raise ReachError("INVALID_ENVELOPE", f"A registration may have {_MAX_BYTES >> 10} KB.")
    present = {name: value for name, value in fields.items() if value is not None}
    file = present.pop("capability_file", None)
    registration = validate(Registration, present)
    if file is None:
        return registration
    try:
        declared = capability_from(file, "capability_file", registration.id)
    except InputError as error:
        raise ReachError("INVALID_ENVELOPE", str(error)) from None
    # Only the router's owner may give an agent another's names, and so its requests.
    capability = asdict(replace(declared, aliases=(), replaces=()))
    return registration.model_copy(update={"capability_file": capability})


class Registrar:
    def __init__(self, registry: AgentRegistry, watched: WatchedConfig) -> None:
        self._registry, self._watched = registry, watched
        self._last_sync: tuple[object, ...] = ()

    async def register(self, registration: Registration, entry: Entry, key: str) -> bool:
        """Returns whether the router has taken the agent's capability file."""
        self._check(registration, key, entry)
        backend, file = self._watched.value.backend, registration.capability_file
        routable = bool(backend and file and await backend.aadd_agents([file]))
        if not await self._registry.entries.claim(registration.id, entry):
            raise _id_taken(registration.id)
        return routable

    def _check(self, registration: Registration, key: str, entry: Entry) -> None:
        config = self._watched.value.config
        allowed = id_patterns_for(key, config)
        for name in registration.names:
            reserved = [pattern for pattern in config.agent_keys if fnmatchcase(name, pattern)]
            if (allowed or reserved) and not set(allowed) & set(reserved):
                raise ReachError("FORBIDDEN", f'This key may not be the agent "{name}".')
            is_another_agent = name != registration.id and name in self._registry.agents
            if name in config.agents or name == BROKER or is_another_agent:
                raise _id_taken(name)
        if not self._registry.entries.may_claim(registration.id, entry):
            raise _id_taken(registration.id)

    async def sync_router(self) -> None:
        """Resends every connected agent's capability file, in case the router has lost them."""
        backend = self._watched.value.backend
        declared = (agent.registration.capability_file for agent in self._registry.agents.values())
        files = {file["name"]: file for file in declared if file}
        state = (backend, files, time.monotonic() // _SYNC_S)
        if backend and files and state != self._last_sync:
            self._last_sync = state
            await backend.aadd_agents(list(files.values()))


def _id_taken(name: str) -> ReachError:
    return ReachError("AGENT_ID_TAKEN", f'Another agent is "{name}". Choose another id.')
