"""The router: a bundle, ready to decide."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from router_model.bundle.contents import Agent, Bundle, Manifest
from router_model.bundle.reader import read_bundle
from router_model.errors import InputError
from router_model.model.arrays import Floats
from router_model.model.confidence import Prediction
from router_model.routing.changes import Regrouping
from router_model.routing.corrections import corrected
from router_model.routing.decide import Ranking, decide
from router_model.routing.explanation import explain as explanation_of
from router_model.routing.options import Pick, ReplyReader
from router_model.rules.loading import load_rules
from router_model.rules.policy import Policy, RuleSet
from router_model.schema.decision import Decision, Part, Verdict
from router_model.schema.request import RouteRequest, Turn, context_values


class Router:
    """Made by `Router.load`. It keeps no state, and threads may share it."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        classes, labels = [agent.name for agent in bundle.agents], bundle.policy.labels
        self._classes = classes
        self._regrouping = Regrouping(classes, labels)
        # A split agent's name does not say which of its parts has a conversation.
        self._unsplit = ["" if labels.successors(name) else name for name in classes]
        self._known_only_to_rules = bundle.policy.rules.agents.difference(classes)
        self._agents = tuple({agent.name: agent for agent in bundle.agents}.values())

    @classmethod
    def load(
        cls,
        path: str | Path,
        *,
        rules: str | Path | RuleSet | None = None,
        threshold: float | None = None,
    ) -> Self:
        """Open a bundle's folder. `rules` and `threshold` replace the bundle's own."""
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"The threshold must be from 0 to 1, not {threshold}.")
        rule_set = load_rules(rules) if isinstance(rules, str | Path) else rules
        bundle = read_bundle(Path(path))
        return cls(bundle.overridden(rule_set, threshold))

    @property
    def manifest(self) -> Manifest:
        return self._bundle.manifest

    @property
    def context_fields(self) -> tuple[str, ...]:
        """Return the fields of a request's context that the model reads."""
        return self._bundle.context_fields

    @property
    def agents(self) -> tuple[Agent, ...]:
        return self._agents

    @property
    def policy(self) -> Policy:
        return self._bundle.policy

    def route(
        self,
        text: str | RouteRequest | Mapping[str, Any] | None = None,
        *,
        messages: Sequence[Any] | None = None,
        context: Mapping[str, Any] | None = None,
        top_k: int | None = None,
        explain: bool | None = None,
        split: bool | None = None,
        session_id: str | None = None,
        agents: Sequence[str] | None = None,
        current_agent: str | None = None,
        options: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
        threshold: float | None = None,
        trace_id: str | None = None,
        reveal_examples: bool = False,
    ) -> Decision:
        """Decide a text, `messages`, or a whole body of `POST /route`, whose fields these are.

        With `reveal_examples`, an explanation shows the text of logged requests.
        Raises `RequestError` if the request is malformed.
        """
        request = _request(
            text,
            messages=messages,
            context=context,
            top_k=top_k,
            explain=explain,
            split=split,
            session_id=session_id,
            agents=agents,
            current_agent=current_agent,
            options=options,
            exclude=exclude,
            threshold=threshold,
        )
        turns = request.turns()
        message = turns[-1].text if turns else ""
        prediction = self._predict(request, turns)
        verdict = self._verdict(request, message, prediction)
        explanation = None
        if request.explain:
            explanation = explanation_of(
                request, verdict, prediction, self._bundle, reveal_examples
            )
        return Decision.of(
            verdict,
            parts=self._parts(request, message, prediction, verdict) if request.split else None,
            explanation=explanation,
            model_version=self.manifest.model_version,
            trace_id=trace_id,
        )

    def predict(self, request: RouteRequest) -> Prediction | None:
        """Run the model. A request with no words gives None."""
        return self._predict(request, request.turns())

    def decide(self, request: RouteRequest, prediction: Prediction | None) -> Verdict:
        """Apply the threshold and the rules to what `predict` gave. No model runs."""
        turns = request.turns()
        return self._verdict(request, turns[-1].text if turns else "", prediction)

    def _predict(self, request: RouteRequest, turns: Sequence[Turn]) -> Prediction | None:
        model, labels = self._bundle.model, self.policy.labels
        agent = request.current_agent and labels.current(request.current_agent)
        current = agent_prior(agent, self._unsplit, turns)
        if current is not None and current.any() and request.ends_without_words():
            return Prediction(current, "", "conversation")  # a tool's result, or an image
        if not turns:
            return None
        context = context_values(request.context, self._bundle.context_fields)
        options = [labels.current(name) for name in request.options or ()]
        if self._known_only_to_rules.isdisjoint(options) and set(options).isdisjoint(self._classes):
            options = []  # they are no agents, but an agent's own choices, such as colours
        prediction = ReplyReader(model, self._classes, turns, current, context).read(options)
        if prediction and len(turns) == 1:
            return prediction  # a correction of a bare "2" says nothing about these options
        prediction = prediction or model.predict(turns, current, context)
        return corrected(prediction, self._bundle, turns, request.current_agent, context)

    def _verdict(self, request: RouteRequest, text: str, prediction: Prediction | None) -> Verdict:
        if prediction is None:
            return decide(request, text, "no_text", self.policy)
        ranking = Ranking(self._regrouping(prediction.probabilities), self._regrouping.names)
        if isinstance(prediction, Pick) and prediction.agent in self._known_only_to_rules:
            names = [*ranking.names, prediction.agent]
            ranking = Ranking(np.append(ranking.probabilities, prediction.confidence), names)
        return decide(request, text, ranking, self.policy, prediction.ask)

    def _parts(
        self, request: RouteRequest, text: str, whole: Prediction | None, verdict: Verdict
    ) -> tuple[Part, ...]:
        context = context_values(request.context, self._bundle.context_fields)
        pieces = self._bundle.model.split(whole, context) if whole else []
        if len(pieces) < 2:
            return (Part(**vars(verdict), text=text),)
        parts = (corrected(one, self._bundle, [Turn(one.ask)], None, context) for one in pieces)
        return tuple(
            Part(**vars(self._verdict(request, piece.ask, piece)), text=piece.ask)
            for piece in parts
        )


def agent_prior(agent: str | None, names: Sequence[str], turns: Sequence[Turn]) -> Floats | None:
    """Return each agent's probability of having the conversation, if the caller's word settles it.

    The name of an agent that the model does not know says less than earlier turns do.
    """
    if agent is None or (agent not in names and len(turns) > 1):
        return None
    current = np.array([name == agent for name in names], float)
    current /= max(1.0, float(current.sum()))  # merged agents share it
    return current


def _request(subject: object, **options: object) -> RouteRequest:
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(subject, Mapping) and "messages" not in given:
        subject = RouteRequest.parse(subject)  # first, since `top_k` in a vendor's body is not ours
    if isinstance(subject, RouteRequest):
        return RouteRequest.parse(dict(subject) | given) if given else subject
    body = dict(subject) if isinstance(subject, Mapping) else {"text": subject}
    return RouteRequest.parse(body | given)
