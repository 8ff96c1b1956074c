"""The audit of tool calls with no valid token, which anyone who reaches the gateway can make."""

import time

from pydantic_core import to_json

from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.tables import AUDIT, Row
from agent_reach.protocol.envelope import new_id
from agent_reach.protocol.errors import ReachError

_MAX_BYTES = 1000  # of a call's body
_MAX_ROWS = 20  # in each period
_PERIOD_S = 3600


class AnonymousCalls:
    """A period's first calls get a row each, and the last of those rows counts the rest."""

    def __init__(self, store: StateStore) -> None:
        self._store = store
        self._period_end, self._count = 0.0, 0
        self._last: Row = {}

    def deny(self, tool: str, body: bytes | bytearray) -> ReachError:
        message = "A tool call needs the token of a task that is still running."
        error = ReachError("TOOL_PERMISSION_DENIED", message)
        if time.monotonic() >= self._period_end:
            self._period_end, self._count = time.monotonic() + _PERIOD_S, 0
        self._count += 1
        if (unrecorded := self._count - _MAX_ROWS) > 0:
            result = to_json(error.to_dict() | {"unrecorded": unrecorded})
            self._last = self._last | {"result": result}
        else:
            self._last = dict.fromkeys(AUDIT.columns) | {
                "id": AUDIT.expiring_prefix + new_id("call"),
                "at": time.time(),
                "tool": tool[:256],
                "arguments": to_json(body[:_MAX_BYTES].decode(errors="replace")),
                "outcome": "denied",
                "result": to_json(error.to_dict()),
            }
        self._store.put_later(AUDIT, self._last)
        return error
