"""An evaluation: outcomes, their figures, and what they may be believed for."""

from collections.abc import Sequence
from dataclasses import dataclass

from router_model.bundle.contents import Bundle
from training.calibrate.folds import Fold
from training.data.inputs import TrainingData
from training.data.rows import Row, data_digest
from training.data.splits import unseen
from training.evaluate.metrics import Metrics, metrics_of
from training.evaluate.outcomes import Outcome, held_out_outcomes, outcomes_of
from training.evaluate.surroundings import KindResult, by_surrounding
from training.options import Options
from training.progress import Progress


@dataclass(frozen=True)
class Evaluation:
    basis: str  # which rows and which model the figures come from
    outcomes: list[Outcome]
    metrics: Metrics
    data_digest: str
    surroundings: Sequence[KindResult] = ()


def evaluate(bundle: Bundle, rows: Sequence[Row], progress: Progress) -> Evaluation:
    known = {agent.name for agent in bundle.agents}
    outcomes = list(outcomes_of(bundle, rows))
    if strange := [one for one in outcomes if one.in_scope and one.label not in known]:
        progress.warn(
            f'{strange[0].row.place}: the model has no agent "{strange[0].label}". Rows with such '
            f"labels count as wrong ({len(strange):,} in all)."
        )
    basis = f"The shipped model on {len(rows):,} test rows."
    surroundings = by_surrounding([(bundle, outcomes)])
    return Evaluation(basis, outcomes, metrics_of(outcomes), data_digest(rows), surroundings)


def evaluate_training(
    bundle: Bundle,
    folds: Sequence[Fold],
    data: TrainingData,
    test: Sequence[Row],
    options: Options,
    progress: Progress,
) -> Evaluation:
    """Evaluate on the test rows if there are any, and else on the held-out rows."""
    if test:
        if repeated := len(test) - len(unseen(test, data.rows)):
            progress.warn(
                f"{repeated:,} of {len(test):,} test rows are also training rows, "
                "which flatters the figures."
            )
        return evaluate(bundle, test, progress)
    routed = list(held_out_outcomes(bundle, folds, options.assumed_share))
    outcomes = [outcome for _, own in routed for outcome in own]
    if not outcomes:
        return Evaluation("No row could be held out. Pass --test to get figures.", [], {}, "")
    basis = (
        f"The shipped model on {len(outcomes):,} validation rows."
        if data.validation
        else f"{len(outcomes):,} held-out rows, scored by the model before it saw them. "
        "The shipped model has since learned them too."
    )
    digest = data_digest(outcome.row for outcome in outcomes)
    return Evaluation(basis, outcomes, metrics_of(outcomes), digest, by_surrounding(routed))
