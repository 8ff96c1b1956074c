"""A triage step for the OpenAI Agents SDK. It imports nothing from that library."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from gateway_plugin.backend import RoutingBackend
from gateway_plugin.fallback import ModelLabels, can_learn_from, chosen_agent
from router_model import Decision
from router_model.schema.identity import STORED_TURNS

_HISTORY_ITEMS = 20 * STORED_TURNS  # most of a session's items are tool calls and their results


@dataclass(frozen=True)
class TriageChoice:
    """The agent with which to start a run, and the decision behind it."""

    agent: Any
    decision: Decision
    _learn: Callable[[Any], None] = field(repr=False)

    def feedback(self, result: Any) -> None:
        """Send the fallback's handoff in this finished run, if it made one, as model-labelled."""
        self._learn(result)


class Triage:
    """Starts a run at the agent that the model or a rule chose, or else at `fallback`.

    `agents` lists the SDK's agents that are named like the router's, or maps those names to them.
    """

    def __init__(
        self, backend: RoutingBackend, agents: Iterable[Any] | Mapping[str, Any], *, fallback: Any
    ) -> None:
        self._backend, self._fallback = backend, fallback
        listed: list[Any] = list(agents)
        self._agents = (
            dict(agents) if isinstance(agents, Mapping) else {one.name: one for one in listed}
        )
        self._labels = ModelLabels(backend)

    async def choose(
        self, input: str | Sequence[Any], *, session: Any = None, **options: Any
    ) -> TriageChoice:
        """`input` and `session` are those of `Runner.run`. `options` are fields of `/route`."""
        messages = [{"role": "user", "content": input}] if isinstance(input, str) else [*input]
        if session is not None:
            messages = [*await session.get_items(limit=_HISTORY_ITEMS), *messages]
            options = {"session_id": session.session_id} | options
        body = options | {"messages": messages}
        decision = await self._backend.aroute(body, agents=list(self._agents))
        agent = self._agents.get(chosen_agent(decision) or "")
        start = self._fallback if agent is None else self._guarded(agent)
        return TriageChoice(start, decision, partial(self._learn, decision))

    def _guarded(self, agent: Any) -> Any:
        """The SDK runs only the first agent's input guardrails, and the fallback's must run."""
        own = agent.input_guardrails
        missing = [one for one in self._fallback.input_guardrails if one not in own]
        return agent.clone(input_guardrails=[*missing, *own]) if missing else agent

    def _learn(self, decision: Decision, result: Any) -> None:
        if not can_learn_from(decision):
            return
        handoffs = (item for item in result.new_items if item.type == "handoff_output_item")
        # A handoff's input filter may have removed its items.
        chosen = next((item.target_agent for item in handoffs), result.last_agent)
        names = [name for name, agent in self._agents.items() if agent is chosen]
        if len(names) == 1 and chosen is not self._fallback:
            self._labels.send(decision.decision_id, names[0])
