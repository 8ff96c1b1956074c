"""Who may be which agent, and making one that brings its capability file routable by intent."""

import hmac
import time
from collections.abc import Callable
from dataclasses import asdict
from fnmatch import fnmatchcase
from typing import Any

from pydantic_core import to_json

from agent_reach.gateway.broker.agents import Registration
from agent_reach.gateway.broker.connection import BROKER, Peer
from agent_reach.gateway.broker.registry import Entry, Roster
from agent_reach.gateway.config.schema import Config
from agent_reach.gateway.core.job import Current
from agent_reach.protocol.envelope import checked
from agent_reach.protocol.errors import ReachError
from router_model import InputError
from router_model.agents.capabilities import capability_from

_MAX_BYTES = 1 << 17
_REMIND_S = 10  # a routing service with no store forgets at a restart


def patterns_of(key: str, config: Config) -> list[str]:
    """The ids that this agent's key may register."""
    return [
        pattern
        for pattern, keys in config.agent_keys.items()
        if any(hmac.compare_digest(key.encode(), own.encode()) for own in keys)
    ]


def registration_of(fields: dict[str, Any]) -> Registration:
    if len(to_json(fields)) > _MAX_BYTES:
        raise ReachError("INVALID_ENVELOPE", f"A registration may have {_MAX_BYTES >> 10} KB.")
    given = {name: value for name, value in fields.items() if value is not None}
    file = given.pop("capability_file", None)
    said = checked(Registration, given)
    if file is None:
        return said
    try:
        described = asdict(capability_from(file, "capability_file", said.id))
    except InputError as error:
        raise ReachError("INVALID_ENVELOPE", str(error)) from None
    return said.model_copy(update={"capability_file": described})


class Joining:
    def __init__(self, roster: Roster, current: Callable[[], Current]) -> None:
        self._roster, self._current = roster, current
        self._told: tuple[object, ...] = ()

    async def join(self, peer: Peer, said: Registration, key: str) -> tuple[Entry, bool]:
        """Its entry in the roster, and whether it can be reached by intent through its file."""
        entry = {"connection": peer.connection, "registration": said.model_dump(mode="json")}
        self._check(said, key, entry)
        backend, file = self._current().backend, said.capability_file
        routable = bool(backend and file and await backend.aadd_agents([file]))
        if not await self._roster.entries.claim(said.id, entry):
            raise _taken(said.id)
        return entry, routable

    def _check(self, said: Registration, key: str, entry: Entry) -> None:
        config = self._current().setup.config
        own = patterns_of(key, config)
        for name in said.names:
            guarding = [pattern for pattern in config.agent_keys if fnmatchcase(name, pattern)]
            if (own or guarding) and not set(own) & set(guarding):
                raise ReachError("FORBIDDEN", f'This key may not be the agent "{name}".')
            is_anothers = name != said.id and name in self._roster.members
            if name in config.agents or name == BROKER or is_anothers:
                raise _taken(name)
        if not self._roster.entries.may_claim(said.id, entry):
            raise _taken(said.id)

    async def remind_router(self) -> None:
        """Also for agents on other replicas, and for a router that was replaced."""
        backend = self._current().backend
        said = (member.registration for member in self._roster.members.values())
        files = {file["name"]: file for one in said if (file := one.capability_file)}
        telling = (backend, files, time.monotonic() // _REMIND_S)
        if backend and files and telling != self._told:
            self._told = telling
            await backend.aadd_agents(list(files.values()))


def _taken(name: str) -> ReachError:
    return ReachError("AGENT_ID_TAKEN", f'Another agent is "{name}". Choose another id.')
