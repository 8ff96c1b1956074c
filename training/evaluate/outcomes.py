"""What the router, and two simpler routers, did with each labelled row."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from router_model import Decision, Router
from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.bundle.contents import Bundle
from router_model.routing.decide import decide
from router_model.routing.router import held_by
from router_model.rules.conditions import Facts
from router_model.text.normalisation import normalise
from training.calibrate.confidence import calibrate
from training.calibrate.fast_path import fit_fast_path
from training.calibrate.folds import Fold
from training.data.rows import Row

_LEXICON_READS = 2000  # characters


@dataclass(frozen=True)
class Outcome:
    row: Row
    label: str  # `out_of_scope` also for a default agent that the model does not choose
    decision: Decision
    milliseconds: float
    by_rules: str | None  # with no model; None where no rule matches
    by_tfidf: str
    facts: Facts  # what the decision's rules saw

    @property
    def in_scope(self) -> bool:
        return self.label != OUT_OF_SCOPE

    @property
    def first(self) -> str:
        return self.decision.candidates[0].agent

    @property
    def right(self) -> bool:
        return self.first == self.label

    @property
    def confidence(self) -> float:
        return self.decision.confidence

    @property
    def misranked(self) -> bool:
        return self.in_scope and not self.right

    @property
    def routed(self) -> bool:
        return self.decision.source == "model"


def outcomes_of(bundle: Bundle, rows: Sequence[Row]) -> Iterator[Outcome]:
    """Each row goes through `Router.route`, as it does in the service."""
    router = Router(bundle)
    names = [agent.name for agent in bundle.agents]
    catch_all = {bundle.policy.rules.default_agent} - set(names)
    for row in rows:
        request = row.request()
        start = time.perf_counter()
        decision = router.route(request)
        milliseconds = 1000 * (time.perf_counter() - start)
        ruled = decide(request, row.text, "router_unavailable", bundle.policy)
        lexical, _ = bundle.model.lexicon.score(normalise(row.text[:_LEXICON_READS]), len(names))
        label = OUT_OF_SCOPE if row.agent in catch_all else row.agent
        by_rules = ruled.agent if ruled.source == "rule" else None
        by_tfidf = names[int(lexical.argmax())]
        yield Outcome(row, label, decision, milliseconds, by_rules, by_tfidf, facts_of(row, bundle))


def facts_of(row: Row, bundle: Bundle) -> Facts:
    """Return what rules see when this bundle decides the row. The model runs only for `$ask`."""

    def ask() -> str:
        held = held_by(row.current_agent, [agent.name for agent in bundle.agents], row.turns)
        return bundle.model.predict(row.turns, held).ask

    return Facts(row.text, row.context or {}, ask)


def held_out_outcomes(
    bundle: Bundle, folds: Sequence[Fold], share: float
) -> Iterator[tuple[Bundle, list[Outcome]]]:
    """Route with the folds' models, and calibrate each half of the rows on the other half."""
    for half in (0, 1):
        others = [fold.held_out.half(1 - half) for fold in folds]
        confidence = calibrate(others, share)
        fast_path = None
        if shipped := bundle.model.fast_path:
            others = [other.with_confidence(confidence) for other in others]
            fitted = fit_fast_path(others, bundle.policy.threshold)
            fast_path = replace(fitted.fast_path, excluded=shipped.excluded) if fitted else None
        for fold in folds:
            model = replace(fold.model, confidence=confidence, fast_path=fast_path)
            own = replace(bundle, model=model, corrections={})
            yield own, list(outcomes_of(own, fold.rows[half::2]))
