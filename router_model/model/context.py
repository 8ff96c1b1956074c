"""What a field of the context, such as the tenant, says of a request's agent."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from zlib import crc32

import numpy as np

from router_model.model.arrays import Floats, Integers, softmax
from router_model.model.confidence import log_shares
from router_model.model.head import Head
from router_model.schema.request import ContextValues

MISSING = 0

_BANDWIDTH = 0.03  # an exemplar whose cosine is this much under the nearest's counts 1/e
_SMOOTHING = 0.5, 0.05  # rows that are added to each count: of all exemplars, and of near ones


def value_key(value: str) -> int:
    """A bundle holds no tenant's name."""
    return crc32(value.encode())


@dataclass(frozen=True)
class ContextModel:
    """It multiplies each agent's odds by how much more often than others it has the value.

    That is counted among all exemplars, which finds a tenant's own agents, and among those near
    the request, which finds a subject that goes elsewhere in one channel.
    """

    # Both are by field: the key of each trained exemplar's value, and the two ratios' weights.
    values: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    weights: Mapping[str, tuple[float, ...]] = field(default_factory=dict)

    @cached_property
    def _keys(self) -> dict[str, Integers]:
        return {name: np.array(keys, np.uint32) for name, keys in self.values.items()}

    def known(self, context: ContextValues) -> ContextValues:
        return tuple(
            (name, value)
            for name, value in context
            if name in self.values and value_key(value) in self._keys[name]
        )

    def log_ratios(self, name: str, value: str, embedding: Floats, head: Head) -> Floats:
        """Return a row of two for each agent. An agent with no logs gets zeros."""
        keys = self._keys[name]
        cosines = np.vecdot(head.exemplars[: len(keys)], embedding)
        has_any, has_value = keys != MISSING, keys == value_key(value)
        nearness = np.exp((cosines - cosines[has_any].max()) / _BANDWIDTH)
        agents, count = head.exemplar_agents[: len(keys)], len(head.centroids)
        share = has_value.sum() / has_any.sum()
        ratios = [
            (np.bincount(agents, weights * has_value, count) + smoothing)
            / (np.bincount(agents, weights * has_any, count) * share + smoothing)
            for weights, smoothing in zip((1.0, nearness), _SMOOTHING, strict=True)
        ]
        return np.log(ratios).T

    def applied(
        self, probabilities: Floats, context: ContextValues, embedding: Floats, head: Head
    ) -> Floats:
        """`context` is what `known` gave. The probability that any agent fits stays."""
        logits = log_shares(probabilities)
        for name, value in context:
            ratios = self.log_ratios(name, value, embedding, head)
            logits = logits + ratios @ self.weights.get(name, (0.0, 0.0))
        return softmax(logits) * float(probabilities.sum())
