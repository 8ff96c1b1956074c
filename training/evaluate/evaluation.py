"""An evaluation: outcomes, which rows they come from, and what to beware of."""

import difflib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import Literal

from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.bundle.contents import Bundle
from router_model.errors import InputError
from router_model.intervals import ONE_SIDED, paired_difference, wilson, wilson_low
from router_model.model.confidence import Prediction
from training.data.rows import Row
from training.evaluate.baseline import tfidf_baseline
from training.evaluate.criteria import Criteria
from training.evaluate.metrics import by_model
from training.evaluate.outcomes import Outcome, outcomes_of
from training.progress import rows_phrase

MIN_ROWS = 30  # for a figure to mean anything

_TIMED_ROWS = 200
_UNKNOWN_LABELS_NAMED = 10
_CLEAN_ERROR_RATE = 0.03  # the most that a model gets wrong of its surest third, on clean logs
_SOURCES = {
    "test": "The shipped model on {:,} test rows.",
    "sample": "The shipped model on {:,} rows of the random sample that it has never seen.",
    "validation": "The shipped model on {:,} validation rows.",
    "held_out": "{:,} held-out rows, scored by the model before it saw them. The shipped model has "
    "since learned them too.",
    "trained_on": "The shipped model on {:,} of its own training rows, so the figures flatter it.",
}


@dataclass(frozen=True)
class HeldOut:
    """Rows, and the calibrated predictions of a model that learned only from `training`."""

    training: Sequence[Row]
    rows: Sequence[Row]
    predictions: Sequence[Prediction]


@dataclass(frozen=True)
class Evaluation:
    measured_on: Literal["test", "sample", "validation", "held_out", "trained_on"]
    outcomes: Sequence[Outcome]
    left_out: dict[str, int] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    of_split_agents: Sequence[Outcome] = ()  # they serve a comparison, and no figure

    @property
    def serves_the_gate(self) -> bool:
        """Tell whether `promote`, given these rows, would get these outcomes."""
        return self.measured_on in ("test", "sample") and not by_model(self.outcomes)

    @property
    def basis(self) -> str:
        if not self.outcomes:
            return "No row could be held out. Pass --test to get figures."
        basis = _SOURCES[self.measured_on].format(len(self.outcomes))
        if by_model(self.outcomes):
            return f"{basis} A model labelled them, and where the two disagree either may be right."
        bundle, fitted = self.outcomes[0].bundle, self.measured_on in ("validation", "held_out")
        if fitted and bundle.goal.precision and not bundle.model.traffic:
            return f"{basis} The threshold was chosen on them, which flatters routed_precision."
        return basis


def evaluate(
    bundle: Bundle, rows: Sequence[Row], criteria: Criteria, training: Sequence[Row] = ()
) -> Evaluation:
    """Rows that the model has learned, or that a model labelled, count only if all are such.

    The baseline learns from `training`.
    """
    chosen = criteria.select(rows, bundle, by_model=all(row.by_model for row in rows))
    unseen, labels = chosen.unseen_by(bundle), criteria.labels(bundle)
    chosen = unseen if unseen.rows else chosen
    of_split = [row for row in chosen.rows if labels.successors(row.agent)]
    split, chosen = criteria.outcomes(bundle, bundle, of_split), chosen.without_split(labels)
    if not chosen.rows:
        raise InputError(f"No row is left to measure the model on. {' '.join(chosen.notes)}")
    outcomes = _with_baseline(criteria.outcomes(bundle, bundle, chosen.rows), training)
    warnings = [*chosen.notes, *_unknown_labels(outcomes), *_loss_to_baseline(outcomes)]
    measured_on: Literal["test", "trained_on"] = "test" if unseen.rows else "trained_on"
    return Evaluation(measured_on, outcomes, chosen.left_out, warnings, split)


def evaluate_held_out(bundle: Bundle, folds: Sequence[HeldOut]) -> Evaluation:
    """Decide the folds' predictions by the bundle's policy. Its model is only timed."""
    outcomes = []
    for fold in folds:
        decided = list(outcomes_of(bundle, fold.rows, predictions=fold.predictions))
        outcomes += _with_baseline(decided, fold.training)
    outcomes = [one for one in outcomes if bundle.policy.labels.is_available(one.row.agent)]
    by_people = [outcome for outcome in outcomes if not outcome.row.by_model]
    guessed = [outcome for outcome in outcomes if outcome.row.by_model]
    judges = sum(outcome.row.is_fair_judge for outcome in outcomes)
    is_agreement = judges < MIN_ROWS and len(guessed) > min(len(by_people), MIN_ROWS - 1)
    outcomes = guessed if is_agreement else by_people
    timed = outcomes_of(bundle, [outcome.row for outcome in outcomes[:_TIMED_ROWS]])
    times = cycle([outcome.milliseconds for outcome in timed])
    outcomes = [replace(outcome, milliseconds=next(times)) for outcome in outcomes]
    return Evaluation("held_out", outcomes, warnings=list(_loss_to_baseline(outcomes)))


def label_noise(bundle: Bundle, folds: Sequence[HeldOut]) -> Iterator[str]:
    """A model hardly errs where it is surest, but a wrong label is as likely there as anywhere."""
    held_out = (outcomes_of(bundle, fold.rows, predictions=fold.predictions) for fold in folds)
    inside = [outcome for fold in held_out for outcome in fold if outcome.in_scope]
    surest = sorted(inside, key=lambda outcome: -outcome.confidence)[: len(inside) // 3]
    if len(surest) < MIN_ROWS:
        return
    share = sum(not outcome.right for outcome in surest) / len(surest)
    if wilson_low(share, len(surest), ONE_SIDED) > _CLEAN_ERROR_RATE:
        low, high = wilson(share, len(surest))
        yield (
            f"About {share:.0%} of the logs' labels ({low:.0%} to {high:.0%}) may be wrong, or fit "
            f"two agents: so many differ from the model's answer on the {len(surest):,} held-out "
            "rows that it is surest of. Figures on such labels, and the confidence, come out too "
            "low. `reach-router audit --logs LOGS` lists the rows to check."
        )


def _with_baseline(outcomes: list[Outcome], training: Sequence[Row]) -> list[Outcome]:
    learned = [row for row in training if row.agent != OUT_OF_SCOPE]
    texts, labels = [row.text for row in learned], [row.agent for row in learned]
    if not outcomes or len(set(labels)) < 2:
        return outcomes
    guesses = tfidf_baseline(texts, labels, [outcome.row.text for outcome in outcomes])
    return [replace(one, by_tfidf=guess) for one, guess in zip(outcomes, guesses, strict=True)]


def _loss_to_baseline(outcomes: Sequence[Outcome]) -> Iterator[str]:
    judged = (outcome for outcome in outcomes if outcome.in_scope and outcome.by_tfidf)
    pairs = Counter((outcome.right, outcome.by_tfidf in outcome.accepted) for outcome in judged)
    won, lost, rows = pairs[True, False], pairs[False, True], pairs.total()
    if lost > won:
        chance = ", which may be chance" * (paired_difference(won, lost, rows)[1] >= 0)
        yield (
            f"The model loses to plain TF-IDF by {100 * (lost - won) / rows:.1f} points on these "
            f"rows{chance}. More labelled rows or another --encoder may help."
        )


def _unknown_labels(outcomes: Sequence[Outcome]) -> Iterator[str]:
    known = {agent.name for agent in outcomes[0].bundle.agents}
    unknown = [one for one in outcomes if one.in_scope and not one.accepted & known]
    counts = Counter(outcome.label for outcome in unknown)
    for label, count in counts.most_common(_UNKNOWN_LABELS_NAMED):
        place = next(outcome.row.place for outcome in unknown if outcome.label == label)
        near = difflib.get_close_matches(label, sorted(known), n=1, cutoff=0.8)
        hint = f'Did you mean "{near[0]}"?' if near else "If it was renamed, give --agents."
        yield (
            f'{place}: the model has no agent "{label}", so its first candidate is wrong for '
            f"{rows_phrase(count)}. {hint}"
        )
    if (more := len(counts) - _UNKNOWN_LABELS_NAMED) > 0:
        yield f"... and {more:,} more labels that the model has no agent for."
