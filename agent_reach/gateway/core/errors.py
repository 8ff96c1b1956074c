"""The ways in which a delivery fails, whatever its transport, and the breaker that counts them."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agent_reach.gateway.config.schema import Breaker
from agent_reach.protocol.errors import NotMine, ReachError

# A denial is passed to the caller unchanged, and no fallback agent may get around it.
DENIAL_CODES = ("TOOL_PERMISSION_DENIED", "CALL_PERMISSION_DENIED", "CALL_LOOP")
# Nor may one get around an endpoint's refusal of the request, such as a content filter's.
FINAL_CODES = (*DENIAL_CODES, "INVALID_REQUEST")

_MAX_MESSAGE_CHARS = 300
_WAIT = re.compile(r"[ -~]{1,64}")  # seconds, or a date


class DeliveryError(ReachError):
    """The delivery failed, and not the agent's own work, so another attempt may succeed."""

    def __init__(self, message: str, code: str = "AGENT_FAILED", *, started: bool) -> None:
        super().__init__(code, message)
        self.started = started  # False only if the agent has surely not begun the task


class OutOfService(DeliveryError):
    """A caller gets the code of an open breaker, and only the trace tells the two causes apart."""

    def __init__(self, *, taken_out: bool) -> None:
        message = "An operator has taken it out." if taken_out else "It has failed repeatedly."
        super().__init__(message, "CIRCUIT_BREAKER_OPEN", started=False)
        self.taken_out = taken_out


def rate_limited(headers: Mapping[str, str], *, started: bool) -> DeliveryError:
    """The wait is the error's output, which is stored with the task and reaches its caller."""
    error = DeliveryError("It answered with status 429.", "RATE_LIMITED", started=started)
    if _WAIT.fullmatch(wait := headers.get("Retry-After", "")):
        error.output = {"retry_after": wait}
    return error


def parse_agent_error(error: Any, output: Any = None) -> ReachError:
    """Reads the `error` in an agent's response, which may have any form."""
    details = error if isinstance(error, dict) else {"code": error, "message": error}
    code, message = str(details.get("code") or details.get("type")).upper(), details.get("message")
    if code == "NOT_MINE":
        return NotMine()
    if code == "AGENT_BUSY":
        return DeliveryError(sanitize(message), code, started=False)
    return ReachError(code if code in DENIAL_CODES else "AGENT_FAILED", sanitize(message), output)


def sanitize(message: Any) -> str:
    """Returns the first line of an agent's error message, without any stack trace."""
    lines = str(message or "").strip().splitlines()
    if not lines or lines[0].startswith("Traceback"):
        return "It failed."
    return lines[0].partition("Traceback")[0][:_MAX_MESSAGE_CHARS]


@dataclass
class CircuitBreaker:
    failures: int = 0  # consecutive failures
    open_until: float = 0.0

    @property
    def is_open(self) -> bool:
        """After the breaker closes, one more failure opens it again."""
        return self.open_until > time.monotonic()

    def record_success(self) -> None:
        self.failures = 0

    def record_failure(self, error: ReachError, settings: Breaker) -> bool:
        """Returns whether this opened the breaker. A refusal or a caller's mistake never does."""
        if error.status not in (502, 504):
            return False
        self.failures += 1
        if opens := self.failures >= settings.failures and not self.is_open:
            self.open_until = time.monotonic() + settings.open_ms / 1000
        return opens
