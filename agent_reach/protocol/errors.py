"""The protocol's error codes."""

from typing import Any

STATUSES = {
    "INVALID_ENVELOPE": 400,
    "INVALID_REQUEST": 400,
    "UNSUPPORTED_VERSION": 400,
    "CALLBACK_NOT_ALLOWED": 400,
    "INVALID_WORKFLOW": 400,
    "TOOL_PERMISSION_DENIED": 403,
    "CALL_PERMISSION_DENIED": 403,
    "AGENT_NOT_FOUND": 404,
    "TRAIT_MISMATCH": 404,
    "WORKFLOW_NOT_FOUND": 404,
    "TOOL_NOT_FOUND": 404,
    "NOT_FOUND": 404,
    "DUPLICATE_TASK": 409,
    "TASK_CANCELLED": 409,
    "SESSION_LOCKED": 409,
    "WORKFLOW_CONFLICT": 412,
    "NOT_MINE": 422,
    "RATE_LIMITED": 429,
    "AGENT_FAILED": 502,
    "TOOL_FAILED": 502,
    "BROKER_OVERLOADED": 503,
    "AGENT_BUSY": 503,
    "CIRCUIT_BREAKER_OPEN": 503,
    "STORE_UNAVAILABLE": 503,
    "AGENT_TIMEOUT": 504,
    "CALL_LOOP": 508,
}


class ReachError(Exception):
    """A failure with a code. Its message is shown to the caller."""

    def __init__(self, code: str, message: str, output: Any = None) -> None:
        super().__init__(f"{code}: {message}")
        self.code, self.message = code, message
        self.output = output  # the partial output, if there is one

    @property
    def status(self) -> int:
        return STATUSES.get(self.code, 502)

    def to_dict(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message}


class NotMine(ReachError):
    """An agent raises this to have the task handed to the router's next candidate."""

    def __init__(self, message: str = "This is another agent's work.") -> None:
        super().__init__("NOT_MINE", message)


def error_from_exception(error: BaseException) -> ReachError:
    """The exception's message is left out, since it may hold secrets."""
    return ReachError("AGENT_FAILED", f"The agent raised {type(error).__name__}.")
