"""All that a run has found out about a model, for the page, the terminal and MLflow alike."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

from router_model.bundle.contents import Bundle, Goal
from training.evaluate.evaluation import Evaluation
from training.evaluate.gate import GateResult
from training.evaluate.surroundings import KindResult
from training.report.advice import advice_for
from training.report.evidence import Advice


@dataclass(frozen=True)
class Findings:
    bundle: Bundle  # as it was judged
    evaluation: Evaluation
    goal: Goal
    comparison: GateResult | None  # None for training rows, or if the registry did not answer
    notes: Sequence[str] = ()  # of its training
    surroundings: Sequence[KindResult] = ()

    @property
    def verdict(self) -> GateResult | None:
        """What `promote` would say of the same rows. Held-out rows give only an estimate."""
        return self.comparison if self.evaluation.serves_the_gate else None

    @property
    def headline(self) -> str:
        if not self.evaluation.serves_the_gate:
            return "No verdict: the gate needs rows that were kept out of training and calibration."
        return self.verdict.headline if self.verdict else "No verdict: MLflow did not answer."

    @property
    def traffic_note(self) -> str:
        if traffic := self.bundle.model.traffic:
            return (
                f"The confidence was fitted to a random sample of {traffic.rows:,} real requests, "
                f"of which {traffic.out_of_scope_share:.0%} fit no agent."
            )
        if self.on_random_sample:
            return (
                "The confidence has not been fitted to real traffic. These rows are a random "
                "sample, so they show how true it is, and `reach-router calibrate` fits it to them."
            )
        return (
            "The confidence has met no real traffic yet, so it is true only for requests like the "
            "logs. Label a random sample in the console, then train again or run `reach-router "
            "calibrate`."
        )

    @property
    def on_random_sample(self) -> bool:
        outcomes = self.evaluation.outcomes
        return bool(outcomes) and all(outcome.row.random_sample for outcome in outcomes)

    @cached_property
    def advice(self) -> list[Advice]:
        """Rows that the model has learned say nothing of what it lacks."""
        if self.evaluation.rows == "trained_on":
            return []
        return advice_for(self.evaluation.outcomes, self.bundle, self.goal)

    def to_dict(self) -> dict[str, object]:
        evaluation, traffic = self.evaluation, self.bundle.model.traffic
        return {
            **evaluation.metrics,
            "rows": len(evaluation.outcomes),
            "measured_on": evaluation.rows,
            "left_out": evaluation.left_out,
            "threshold": self.bundle.policy.threshold,
            "goal": asdict(self.goal),
            "traffic_rows": traffic.rows if traffic else 0,
            "passed": self.verdict.passed if self.verdict else None,
            "objections": self.verdict.objections if self.verdict else [],
            "model_version": self.bundle.manifest.model_version,
        }
