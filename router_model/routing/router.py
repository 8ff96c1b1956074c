"""The router: a bundle, ready to decide."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Self

from router_model.bundle.contents import Agent, Bundle, Manifest
from router_model.bundle.reader import read_bundle
from router_model.errors import InputError
from router_model.model.arrays import Floats
from router_model.model.conversation import conversation_probabilities
from router_model.routing.decide import decide, ranking_of
from router_model.routing.explanation import explain as explanation_of
from router_model.routing.splitting import split as pieces_of
from router_model.rules.loading import load_rules
from router_model.rules.policy import Policy, RuleSet
from router_model.schema.decision import Decision, Part, Verdict
from router_model.schema.identity import find_correction
from router_model.schema.request import Message, RouteRequest, Turn

_MAX_CORRECTION_NOISE = 0.01


class Router:
    """Made by `Router.load`. It keeps no state, and threads may share it."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._names = [agent.name for agent in bundle.agents]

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
    def agents(self) -> tuple[Agent, ...]:
        return self._bundle.agents

    @property
    def policy(self) -> Policy:
        return self._bundle.policy

    def route(
        self,
        text: str | RouteRequest | Mapping[str, Any] | None = None,
        *,
        messages: Sequence[Message | Mapping[str, Any]] | None = None,
        context: Mapping[str, Any] | None = None,
        top_k: int | None = None,
        explain: bool | None = None,
        split: bool | None = None,
        session_id: str | None = None,
        agents: Sequence[str] | None = None,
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
        )
        turns = request.turns()
        verdict = self._verdict(request, turns)
        explanation = None
        if request.explain:
            explanation = explanation_of(request, verdict, self._bundle, reveal=reveal_examples)
        return Decision.of(
            verdict,
            parts=self._parts(request, turns, verdict) if request.split else None,
            explanation=explanation,
            model_version=self.manifest.model_version,
            trace_id=trace_id,
        )

    def _verdict(self, request: RouteRequest, turns: Sequence[Turn]) -> Verdict:
        if not turns:
            return decide(request, "", "no_text", self.policy)
        ranking = ranking_of(self._probabilities(turns), self._names, request)
        return decide(request, turns[-1].text, ranking, self.policy)

    def _probabilities(self, turns: Sequence[Turn]) -> Floats:
        model = self._bundle.model
        if len(turns) == 1:
            probabilities = model.probabilities(turns[0].text)
        else:
            probabilities = conversation_probabilities(turns, cache(model.score), model.calibration)
        corrections = self._bundle.corrections
        if key := find_correction(turns, corrections):
            # The label wins, and the little that is left keeps the model's own ranking.
            noise = min(model.calibration.label_noise, _MAX_CORRECTION_NOISE)
            probabilities = noise * probabilities
            if (agent := corrections[key]) is not None:
                probabilities[agent] += 1 - noise
        return probabilities

    def _parts(
        self, request: RouteRequest, turns: Sequence[Turn], whole: Verdict
    ) -> tuple[Part, ...]:
        pieces = pieces_of(turns[-1].text, self._bundle.model.probabilities) if turns else []
        if len(pieces) < 2:
            return (Part(**vars(whole), text=turns[-1].text if turns else ""),)
        verdicts = {piece: self._verdict(request, [Turn(piece)]) for piece in pieces}
        return tuple(Part(**vars(verdicts[piece]), text=piece) for piece in pieces)


def _request(subject: object, **options: object) -> RouteRequest:
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(subject, RouteRequest):
        return RouteRequest.parse(dict(subject) | given) if given else subject
    body = dict(subject) if isinstance(subject, Mapping) else {"text": subject}
    return RouteRequest.parse(body | given)
