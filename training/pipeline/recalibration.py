"""From a bundle and a random sample of traffic to a bundle whose confidence fits that traffic.

It runs in a plain install, so nothing here may need torch.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.bundle.contents import Bundle, Goal
from router_model.bundle.reader import read_bundle
from router_model.bundle.writer import write_amended
from router_model.errors import InputError
from training.calibrate.threshold import choose_threshold
from training.calibrate.traffic import MIN_SAMPLE, answers_of, drift_baseline_of, fit_traffic
from training.data.rows import Row
from training.data.splits import MAX_SCORED, bucket_of
from training.evaluate.criteria import Criteria
from training.export.staging import staging
from training.options import Options
from training.progress import Progress, rows_phrase

_NAMED = 5  # unknown labels in a warning


def recalibrate(
    source: Path,
    bundle: Bundle,
    rows: Sequence[Row],
    options: Options,
    out: Path,
    progress: Progress,
) -> dict[str, float | None]:
    """Return the figures of the sample. `bundle` was read from `source`.

    Of `options`, only the threshold and the goal count.
    """
    sample = _sample_of(rows, bundle, progress)
    answers = answers_of(bundle.model, [agent.name for agent in bundle.agents], sample)
    traffic = fit_traffic(answers)
    scored = answers.scored(traffic)
    goal = replace(options, inherited=bundle.goal).goal
    threshold = bundle.policy.threshold if options.threshold is None else options.threshold
    if options.threshold is None and not goal == bundle.goal == Goal():
        choice = choose_threshold(goal, scored, "sample's rows")
        threshold = choice.threshold
        if choice.sentence:
            (progress.info if choice.supported else progress.warn)(choice.sentence)
    baseline = drift_baseline_of(scored, threshold, traffic.out_of_scope_share)
    with staging(out) as folder:
        changes = {"traffic": traffic, "threshold": threshold, "drift_baseline": baseline}
        write_amended(folder, source, goal=goal, **changes)
        read_bundle(folder)  # what cannot be read back must not replace what can
    routed = scored.correct[scored.confidence >= threshold]
    return {
        "rows": traffic.rows,
        "out_of_scope_share": traffic.out_of_scope_share,
        "first_is_right": float(scored.correct.mean()),
        "confidence_before": float(answers.scored(bundle.model.traffic).confidence.mean()),
        "confidence_after": baseline.confidence,
        "threshold": threshold,
        "coverage": baseline.coverage,
        "routed_precision": float(routed.mean()) if len(routed) else None,
    }


def _sample_of(rows: Sequence[Row], bundle: Bundle, progress: Progress) -> list[Row]:
    if any(row.random_sample for row in rows):
        if others := sum(not row.random_sample for row in rows):
            progress.info(f"Left out {rows_phrase(others)} outside the random sample.")
        rows = [row for row in rows if row.random_sample]
    elif any(row.feedback_at for row in rows):
        progress.warn(
            "No row is marked as drawn at random, and some are corrections. Those are the "
            "router's hard cases, so the confidence will come out too low."
        )
    # An earlier calibration is replaced, so its rows serve again.
    earlier = bundle.model.traffic.fingerprints if bundle.model.traffic else ()
    trained = replace(bundle, fingerprints=np.setdiff1d(bundle.fingerprints, earlier))
    chosen = Criteria().select(rows, bundle).unseen_by(trained).without_split(bundle.policy.labels)
    for note in chosen.notes:
        progress.info(note)
    sample = chosen.rows
    if len(sample) < MIN_SAMPLE:
        raise InputError(
            f"Calibration needs {MIN_SAMPLE} rows that the model was not trained on, and these "
            f"logs have {len(sample)}. Draw about 100 requests at random from your traffic, "
            f'and label them, with "{OUT_OF_SCOPE}" where no agent fits.'
        )
    known = {agent.name for agent in bundle.agents} | {OUT_OF_SCOPE}
    known |= {bundle.policy.rules.default_agent or OUT_OF_SCOPE}
    if unknown := Counter(row.agent for row in sample if row.agent not in known):
        names = ", ".join(f'"{name}"' for name, _ in unknown.most_common(_NAMED))
        progress.warn(
            f"Counted as out of scope: {rows_phrase(unknown.total())} with labels that the model "
            f"does not have, such as {names}."
        )
    return sorted(sample, key=bucket_of)[:MAX_SCORED]
