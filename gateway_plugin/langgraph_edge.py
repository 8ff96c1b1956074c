"""A conditional edge for LangGraph. It imports nothing from that library."""

import functools
import inspect
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeVar, cast

from gateway_plugin.backend import RoutingBackend
from gateway_plugin.bodies import Body, read_body
from gateway_plugin.fallback import ModelLabels, can_learn_from, chosen_agent
from router_model import InputError, RouteRequest
from router_model.schema.dialects import fields_of
from router_model.schema.identity import correction_key

_MAX_WAITING = 10_000  # decisions whose fallback has not chosen yet

_Step = TypeVar("_Step", bound=Callable[..., Any])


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
        self._labels = ModelLabels(backend)
        # An edge cannot write to the state, so the decision's id waits here for the choice.
        self._waiting: OrderedDict[Hashable, str] = OrderedDict()
        self._lock = threading.Lock()

    @property
    def destinations(self) -> list[str]:
        """The `path_map` of `add_conditional_edges`, by which LangGraph checks and draws it."""
        return [*dict.fromkeys([*self._nodes.values(), self._fallback])]

    # LangGraph passes `config` only if it is annotated with its own type, or not at all.
    def __call__(self, state: Any, config=None) -> str:  # type: ignore[no-untyped-def]
        request, _ = read_body(self._request_of(state))
        thread_id = fields_of(fields_of(config).get("configurable")).get("thread_id")
        if request.session_id is None and thread_id is not None:
            request = request.model_copy(update={"session_id": str(thread_id)})
        decision = self._backend.route(request, agents=list(self._nodes))
        if can_learn_from(decision):
            with self._lock:
                self._waiting[_key(request)] = decision.decision_id
                if len(self._waiting) > _MAX_WAITING:
                    self._waiting.popitem(last=False)
        return self._nodes.get(chosen_agent(decision) or "", self._fallback)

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
        key = _key(read_body(self._request_of(state))[0])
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
