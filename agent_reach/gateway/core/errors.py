"""The ways in which a delivery fails, whatever its transport."""

from typing import Any

from agent_reach.protocol.errors import NotMine, ReachError

# A denial is passed to the caller unchanged, and no fallback agent may get around it.
DENIAL_CODES = ("TOOL_PERMISSION_DENIED", "CALL_PERMISSION_DENIED", "CALL_LOOP")

_MAX_MESSAGE_CHARS = 300


class DeliveryError(ReachError):
    """The delivery failed, and not the agent's own work, so another attempt may succeed."""

    def __init__(self, message: str, code: str = "AGENT_FAILED", *, started: bool) -> None:
        super().__init__(code, message)
        self.started = started  # False only if the agent has surely not begun the task


class TakenOut(DeliveryError):
    """A caller gets the code of an open breaker, and only the trace tells the two apart."""

    def __init__(self) -> None:
        super().__init__("An operator has taken it out.", "CIRCUIT_BREAKER_OPEN", started=False)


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
