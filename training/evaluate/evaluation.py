"""An evaluation: outcomes, their figures, and what they may be believed for."""

import difflib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from router_model.bundle.contents import Bundle, Goal
from router_model.errors import InputError
from training.calibrate.confidence import calibrate
from training.calibrate.fast_path import fit_fast_path
from training.calibrate.folds import Fold
from training.data.rows import Row, data_digest
from training.data.survey import rows_phrase
from training.evaluate.metrics import Metrics, metrics_of
from training.evaluate.outcomes import Outcome, outcomes_of
from training.evaluate.selection import select
from training.evaluate.terms import Terms
from training.options import Options

Rows = Literal["test", "sample", "validation", "held_out", "trained_on"]

_STRANGE_LABELS_NAMED = 10


@dataclass(frozen=True)
class Evaluation:
    basis: str  # which rows and which model the figures come from
    rows: Rows
    outcomes: list[Outcome] = field(default_factory=list)
    metrics: Metrics = field(default_factory=dict)
    data_digest: str = ""
    left_out: dict[str, int] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    of_split_agents: Sequence[Outcome] = ()  # they serve a comparison, and no figure

    @property
    def serves_the_gate(self) -> bool:
        """Tell whether `promote`, given these rows, would get these outcomes."""
        return self.rows in ("test", "sample")


def evaluate(bundle: Bundle, rows: Sequence[Row], terms: Terms, goal: Goal) -> Evaluation:
    """Rows that the model has learned are left out, unless there are no others."""
    labels, judged = terms.labels(bundle), terms.applied(bundle, bundle)
    vouched = select(rows, bundle, terms)
    unseen = vouched.unseen_by([bundle])
    chosen = unseen if unseen.rows else vouched
    split = [row for row in chosen.rows if labels.successors(row.agent)]
    chosen = chosen.keeping([r for r in chosen.rows if not labels.successors(r.agent)], "split")
    if not chosen.rows:
        raise InputError(f"No row is left to measure the model on. {' '.join(chosen.notes)}")
    outcomes = list(outcomes_of(judged, chosen.rows, labels))
    found = replace(
        _measured(f"The shipped model on {len(outcomes):,} test rows.", "test", outcomes, goal),
        left_out=chosen.left_out,
        warnings=[*chosen.notes, *_strange_labels(outcomes, judged)],
        of_split_agents=list(outcomes_of(judged, split, labels)),
    )
    if unseen.rows:
        return found
    flattered = (
        "The model was trained or calibrated on every one of these rows, so the figures flatter "
        "it. Measure it on rows that were kept out of training."
    )
    basis = f"The shipped model on {len(outcomes):,} of its own training rows."
    return replace(found, basis=basis, rows="trained_on", warnings=[flattered, *found.warnings])


def evaluate_sample(bundle: Bundle, rows: Sequence[Row]) -> Evaluation:
    found = evaluate(bundle, rows, Terms(), bundle.goal)
    basis = (
        f"The shipped model on {len(found.outcomes):,} rows of the random sample, which it was "
        "neither trained nor calibrated on."
    )
    return replace(found, basis=basis, rows="sample")


def evaluate_folds(
    bundle: Bundle, folds: Sequence[Fold], options: Options, *, validation: bool
) -> Evaluation:
    outcomes = list(_held_out_outcomes(bundle, folds, options.assumed_share))
    if not outcomes:
        return Evaluation("No row could be held out. Pass --test to get figures.", "held_out")
    basis = (
        f"The shipped model on {len(outcomes):,} validation rows."
        if validation
        else f"{len(outcomes):,} held-out rows, scored by the model before it saw them. "
        "The shipped model has since learned them too."
    )
    if bundle.goal.precision and options.threshold is None and not bundle.model.traffic:
        basis += " The threshold was chosen on them, which flatters routed_precision."
    return _measured(basis, "validation" if validation else "held_out", outcomes, bundle.goal)


def _held_out_outcomes(bundle: Bundle, folds: Sequence[Fold], share: float) -> Iterator[Outcome]:
    """Route with the folds' models, and calibrate each half of the rows on the other half."""
    labels, traffic = bundle.policy.labels, bundle.model.traffic
    for half in (0, 1):
        others = [fold.held_out.half(1 - half) for fold in folds]
        confidence = calibrate(others, share)
        fast_path = None
        if shipped := bundle.model.fast_path:
            others = [other.with_confidence(confidence) for other in others]
            fitted = fit_fast_path(others, bundle.policy.threshold)
            fast_path = replace(fitted.fast_path, excluded=shipped.excluded) if fitted else None
        for fold in folds:
            model = replace(fold.model, confidence=confidence, fast_path=fast_path, traffic=traffic)
            rows = [row for row in fold.rows[half::2] if labels.is_available(row.agent)]
            yield from outcomes_of(replace(bundle, model=model, corrections={}), rows)


def _measured(basis: str, rows: Rows, outcomes: list[Outcome], goal: Goal) -> Evaluation:
    metrics = metrics_of(outcomes, goal.misroute_cost)
    digest = data_digest(outcome.row for outcome in outcomes)
    return Evaluation(basis, rows, outcomes, metrics, digest)


def _strange_labels(outcomes: Sequence[Outcome], bundle: Bundle) -> Iterator[str]:
    known = {agent.name for agent in bundle.agents}
    strange = [one for one in outcomes if one.in_scope and not one.accepted & known]
    counts = Counter(outcome.label for outcome in strange)
    for label, count in counts.most_common(_STRANGE_LABELS_NAMED):
        place = next(outcome.row.place for outcome in strange if outcome.label == label)
        near = difflib.get_close_matches(label, sorted(known), n=1, cutoff=0.8)
        hint = f'Did you mean "{near[0]}"?' if near else "If it was renamed, give --agents."
        yield (
            f'{place}: the model has no agent "{label}", so its first candidate is wrong for '
            f"{rows_phrase(count)}. {hint}"
        )
    if (more := len(counts) - _STRANGE_LABELS_NAMED) > 0:
        yield f"... and {more:,} more labels that the model has no agent for."
