"""The router before a framework's language model, which becomes its fallback and teaches it.

`RouterEdge` is for LangGraph and `Triage` for the OpenAI Agents SDK. Neither library is imported.
"""

import functools
import inspect
import logging
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar, cast

from gateway_plugin.backend import Body, RoutingBackend, parse_body
from router_model import Decision, InputError, RouteRequest
from router_model.schema.dialects import fields_of
from router_model.schema.identity import STORED_TURNS, correction_key

logger = logging.getLogger(__name__)

# With any other reason, the fallback could not choose the agent that fits, or nothing was recorded.
_LEARNABLE_REASONS = ("low_confidence", "ambiguous", "out_of_scope")
_HISTORY_ITEMS = 20 * STORED_TURNS  # most of a session's items are tool calls and their results
_MAX_WAITING = 10_000  # decisions whose fallback has not chosen yet

_Step = TypeVar("_Step", bound=Callable[..., Any])


def _chosen_agent(decision: Decision) -> str | None:
    """Return None if the fallback is to choose. It stands where the default agent would."""
    return decision.agent if decision.source in ("model", "rule", "llm") else None


def _can_learn_from(decision: Decision) -> bool:
    return _chosen_agent(decision) is None and decision.reason in _LEARNABLE_REASONS


class _ModelLabels:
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


def _messages_of(state: Any) -> Body:
    """A state is a dict, a dataclass, a pydantic model, or the list of messages itself."""
    messages = state if isinstance(state, list) else fields_of(state).get("messages")
    if messages is None:
        raise InputError(
            'The graph\'s state has no "messages". Say where the request is, as in '
            'RouterEdge(..., request=lambda state: {"text": state["question"]}).'
        )
    return {"messages": messages}


class RouterEdge:
    """Goes to the node of the agent that the model or a rule chose, or else to `fallback`.

    `agents` lists the nodes that are named like agents, or maps agents' names to nodes.
    `request` makes a body of `POST /route` from the state. By default it takes `messages`.
    """

    def __init__(
        self,
        backend: RoutingBackend,
        agents: Iterable[str] | Mapping[str, str],
        *,
        fallback: str,
        request: Callable[[Any], Body] = _messages_of,
    ) -> None:
        if isinstance(agents, str):
            raise InputError(f'agents must be a list of names, such as ["{agents}"].')
        self._nodes = dict(agents) if isinstance(agents, Mapping) else {one: one for one in agents}
        self._backend, self._fallback, self._request_of = backend, fallback, request
        self._labels = _ModelLabels(backend)
        # An edge cannot write to the state, so the decision's id waits here for the choice.
        self._waiting: OrderedDict[Hashable, str] = OrderedDict()
        self._lock = threading.Lock()

    @property
    def destinations(self) -> list[str]:
        """The `path_map` of `add_conditional_edges`, by which LangGraph checks and draws it."""
        return [*dict.fromkeys([*self._nodes.values(), self._fallback])]

    # LangGraph passes `config` only if it is annotated with its own type, or not at all.
    def __call__(self, state: Any, config=None) -> str:  # type: ignore[no-untyped-def]
        request, _ = parse_body(self._request_of(state))
        thread_id = fields_of(fields_of(config).get("configurable")).get("thread_id")
        if request.session_id is None and thread_id is not None:
            request = request.model_copy(update={"session_id": str(thread_id)})
        decision = self._backend.route(request, agents=list(self._nodes))
        if _can_learn_from(decision):
            with self._lock:
                self._waiting[_key(request)] = decision.decision_id
                if len(self._waiting) > _MAX_WAITING:
                    self._waiting.popitem(last=False)
        return self._nodes.get(_chosen_agent(decision) or "", self._fallback)

    def with_feedback(self, step: _Step) -> _Step:
        """Wrap the fallback's own edge, or a node that returns a `Command`, to learn its choices.

        Only its first choice for a request that this edge passed on is sent, as model-labelled.
        """

        def call(state: Any, *args: Any, **kwargs: Any) -> Any:
            return self._learn(state, step(state, *args, **kwargs))

        async def acall(state: Any, *args: Any, **kwargs: Any) -> Any:
            return self._learn(state, await step(state, *args, **kwargs))

        wrapper = acall if inspect.iscoroutinefunction(step) else call
        return cast(_Step, functools.wraps(step)(wrapper))

    def _learn(self, state: Any, choice: Any) -> Any:
        key = _key(parse_body(self._request_of(state))[0])
        with self._lock:
            decision_id = self._waiting.pop(key, None)
        chosen = _node_in(choice)
        # A node that stands for several agents names none of them.
        agents = [agent for agent, node in self._nodes.items() if chosen in (agent, node)]
        if decision_id and len(agents) == 1:
            self._labels.send(decision_id, agents[0])
        return choice


def _key(request: RouteRequest) -> Hashable:
    """It ends at the user's last words, so what the fallback adds to the state leaves it alone."""
    lists = (tuple(request.agents or ()), tuple(request.exclude or ()))
    return correction_key(request.turns(), request.current_agent), lists


def _node_in(choice: Any) -> Any:
    """A choice is a name, a `Send`, a list of either, or a `Command` that holds one of these."""
    choice = getattr(choice, "goto", choice)
    if isinstance(choice, list | tuple) and len(choice) == 1:
        choice = choice[0]
    return getattr(choice, "node", choice)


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
        self._labels = _ModelLabels(backend)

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
        agent = self._agents.get(_chosen_agent(decision) or "")
        start = self._fallback if agent is None else self._guarded(agent)
        return TriageChoice(start, decision, partial(self._learn, decision))

    def _guarded(self, agent: Any) -> Any:
        """The SDK runs only the first agent's input guardrails, and the fallback's must run."""
        own = agent.input_guardrails
        missing = [one for one in self._fallback.input_guardrails if one not in own]
        return agent.clone(input_guardrails=[*missing, *own]) if missing else agent

    def _learn(self, decision: Decision, result: Any) -> None:
        if not _can_learn_from(decision):
            return
        handoffs = (item for item in result.new_items if item.type == "handoff_output_item")
        # A handoff's input filter may have removed its items.
        chosen = next((item.target_agent for item in handoffs), result.last_agent)
        names = [name for name, agent in self._agents.items() if agent is chosen]
        if len(names) == 1 and chosen is not self._fallback:
            self._labels.send(decision.decision_id, names[0])
