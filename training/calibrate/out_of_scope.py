"""Stand-ins for the out-of-scope traffic that a router will meet."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from router_model.model.arrays import Floats
from router_model.model.calibration import Evidence
from training.calibrate.folds import Case

_NEAR_MISS_SHARE = 0.5
_HALF_TRUST = 30  # logged out-of-scope rows that count as much as all the stand-ins


def strangers_of(
    cases: Sequence[Case], off_topic: Sequence[Evidence]
) -> list[tuple[Evidence, float]]:
    """Out-of-scope evidence, with weights that sum to 1.

    Three kinds: logged rows, shipped off-topic texts, and near misses. A near miss is a held-out
    row with its own agent struck out: the team's kind of talk, for an agent that they lack.
    """
    logged = [case.evidence for case in cases if case.agent is None]
    near_misses = [_without(case.evidence, case.agent) for case in cases if case.agent is not None]
    trust = len(logged) / (len(logged) + _HALF_TRUST)
    kinds = [
        (logged, trust),
        (near_misses, (1 - trust) * _NEAR_MISS_SHARE),
        (off_topic, (1 - trust) * (1 - _NEAR_MISS_SHARE)),
    ]
    total = sum(share for found, share in kinds if found)
    return [(one, share / total / len(found)) for found, share in kinds for one in found]


def _without(evidence: Evidence, agent: int) -> Evidence:
    def struck(scores: Floats) -> Floats:
        return np.where(np.arange(len(scores)) == agent, scores.min(), scores)

    return replace(
        evidence,
        closeness=struck(evidence.closeness),
        wording=struck(evidence.wording),
        guess=None if evidence.guess is None else struck(evidence.guess),
    )
