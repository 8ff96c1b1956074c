"""What the router, and two simpler routers, did with each labelled row."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from router_model import Decision, Router
from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.bundle.contents import Bundle
from router_model.routing.decide import decide
from router_model.text.normalisation import normalise
from training.calibrate.confidence import calibrate
from training.calibrate.fast_path import fit_fast_path
from training.calibrate.folds import Trial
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
        wording = bundle.model.lexicon.scores(normalise(row.text[:_LEXICON_READS]), len(names))
        yield Outcome(
            row=row,
            label=OUT_OF_SCOPE if row.agent in catch_all else row.agent,
            decision=decision,
            milliseconds=milliseconds,
            by_rules=ruled.agent if ruled.source == "rule" else None,
            by_tfidf=names[int(wording.argmax())],
        )


def held_out_outcomes(bundle: Bundle, trials: Sequence[Trial], share: float) -> Iterator[Outcome]:
    """From the models that never saw the rows. Each half is calibrated on the other half."""
    for half in (0, 1):
        others = [case for trial in trials for case in trial.cases[1 - half :: 2]]
        off_topic = [evidence for trial in trials for evidence in trial.off_topic]
        calibration = calibrate(others, off_topic, share)
        fast_path = None
        if shipped := bundle.model.fast_path:
            fitted = fit_fast_path(others, off_topic, calibration, bundle.policy.threshold)
            fast_path = replace(fitted.fast_path, barred=shipped.barred) if fitted else None
        for trial in trials:
            model = replace(trial.model, calibration=calibration, fast_path=fast_path)
            yield from outcomes_of(
                replace(bundle, model=model, corrections={}), trial.rows[half::2]
            )
