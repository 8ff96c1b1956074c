"""Results for `local://` callbacks, which wait for their caller wherever it next connects."""

import asyncio

from agent_reach.gateway.broker.connection import BROKER
from agent_reach.gateway.broker.connection_pool import Ask, Switchboard
from agent_reach.gateway.broker.messages import callback_of, response_of
from agent_reach.gateway.broker.registry import Roster
from agent_reach.gateway.core.records import TaskRecord
from agent_reach.gateway.storage.objects import Objects
from agent_reach.protocol.frames import as_call, envelope_of

_ABSENCE_S = 86_400
_TRIES = 8
_ACKNOWLEDGE_S = 30


class Callbacks:
    def __init__(self, roster: Roster, switchboard: Switchboard, objects: Objects) -> None:
        self._roster, self._switchboard, self._objects = roster, switchboard, objects

    async def deliver(self, record: TaskRecord) -> bool:
        """Says whether the caller has acknowledged it."""
        source, name = callback_of(record)
        payload = await response_of(record, self._objects) | {"callback": name}
        envelope = envelope_of("TASK_RESPONSE", BROKER, payload, trace_id=record.trace_id)
        key = f"callback {record.id}"
        ask = Ask(key, as_call(envelope, key), _ACKNOWLEDGE_S, _ACKNOWLEDGE_S, needs_room=False)
        for tries in range(_TRIES):
            if (member := await self._roster.arrival(source, _ABSENCE_S, after=None)) is None:
                break
            outcome = await self._switchboard.ask(member, ask)
            if outcome["kind"] == "answer" and outcome["type"] != "ERROR":
                return True
            await asyncio.sleep(2**tries / 2)
        return False
