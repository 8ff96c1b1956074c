"""A circuit breaker, which stops tasks to an agent that keeps failing."""

import time
from dataclasses import dataclass

from agent_reach.gateway.config.schema import Breaker
from agent_reach.gateway.core.errors import DeliveryError, TakenOut
from agent_reach.protocol.errors import ReachError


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


def out_of_service(*, taken_out: bool) -> DeliveryError:
    if taken_out:
        return TakenOut()
    return DeliveryError("It has failed repeatedly.", "CIRCUIT_BREAKER_OPEN", started=False)
