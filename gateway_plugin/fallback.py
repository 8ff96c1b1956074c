"""In a framework: when a request goes to the fallback, and when its choice becomes a label."""

import logging
from concurrent.futures import Future

from gateway_plugin.backend import RoutingBackend
from router_model import Decision

logger = logging.getLogger(__name__)

# With any other reason, the fallback could not choose the agent that fits, or nothing was recorded.
_WORTH_LEARNING = ("low_confidence", "ambiguous", "out_of_scope")


def chosen_agent(decision: Decision) -> str | None:
    """Return None if the fallback is to choose. It stands where the default agent would."""
    return decision.agent if decision.source in ("model", "rule", "llm") else None


def can_learn_from(decision: Decision) -> bool:
    return chosen_agent(decision) is None and decision.reason in _WORTH_LEARNING


class ModelLabels:
    """Sends a language model's choices as feedback. No run waits for one, or fails with it."""

    def __init__(self, backend: RoutingBackend) -> None:
        self._backend = backend
        self._is_failing = False

    def send(self, decision_id: str, agent: str) -> None:
        sent = self._backend.feedback(decision_id, agent, labelled_by="model")
        sent.add_done_callback(self._warn_once)

    def _warn_once(self, sent: Future[bool]) -> None:
        was_failing, self._is_failing = self._is_failing, not sent.result()
        if self._is_failing and not was_failing:
            logger.warning(
                "The fallback's choice was not stored. Feedback needs a routing service that runs "
                "with --store."
            )
