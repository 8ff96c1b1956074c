"""The order in which an agent's instances are tried."""

import hashlib
import math
import random
import time
from collections.abc import Collection

from agent_reach.gateway.config.schema import AgentConfig, Instance

_AVOIDED_S = 5.0


class Balancer:
    def __init__(self) -> None:
        self._unreachable_until: dict[str, float] = {}

    def avoid(self, instance: Instance) -> None:
        self._unreachable_until[instance.url] = time.monotonic() + _AVOIDED_S

    def order(
        self, agent: AgentConfig, user: str | None, cohorts: Collection[str]
    ) -> list[Instance]:
        """Weighted rendezvous hashing: a change of weights moves only the users that it must."""
        now = time.monotonic()

        def rank(instance: Instance) -> tuple[bool, bool, float]:
            if agent.balance == "hash" and user is not None:
                digest = hashlib.blake2b(f"{instance.url} {user}".encode(), digest_size=6).digest()
                draw = int.from_bytes(digest) / 2**48
            else:
                draw = random.random()
            wait = -math.log1p(-draw) / (instance.weight or 1)
            return (
                self._unreachable_until.get(instance.url, 0) > now,
                instance.cohort not in cohorts,
                wait,
            )

        return sorted((at for at in agent.instances if at.weight or at.cohort in cohorts), key=rank)
