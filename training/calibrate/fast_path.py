"""How sure the words alone must be to answer, so that held-out rows lose no accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from router_model.agents.examples import Examples
from router_model.bundle.contents import Agent
from router_model.model.agent_vectors import agents_near, request_counts
from router_model.model.model import FastPath, Model
from training import settings
from training.calibrate.held_out import Fold, scored_texts
from training.data.checks import FEW_ROWS

_MIN_SHARE = 0.1  # of the requests. Fewer would save less time than trying the words costs.


@dataclass(frozen=True)
class FittedFastPath:
    min_confidence: float
    rows: int  # held out
    easy: int  # of them, answered by the words alone
    changed: int  # of those, with another first agent than the encoder's

    @property
    def sentence(self) -> str:
        return (
            f"Fast path: the words alone answer {self.easy:,} of {self.rows:,} held-out requests, "
            f"and on {self.changed:,} of those the encoder would choose another agent."
        )


def fit_fast_path(folds: Sequence[Fold], threshold: float) -> FittedFastPath | None:
    """The loss is what the whole model expects to lose, which a few rows give more surely than
    a count of their errors does. An out-of-scope text that the words take is lost altogether.
    """
    rows = []  # the confidence of the words, the loss if they answer, and two counts
    for fold in folds:
        for case in fold.cases:
            message = fold.model.read(case.row.turns[-1])
            is_plain = case.stands_alone and not fold.conversation(case).context
            if is_plain and message.views and message.views[0].is_like_the_logs:
                fast = fold.model.of_message(message).probabilities
                full = fold.model.of_message(fold.model.with_encoder(message)).probabilities
                changed = fast.argmax() != full.argmax()
                rows.append((fast.max(), full.max() - full[fast.argmax()], 1, changed))
    count, confidence = sum(len(fold.cases) for fold in folds), folds[0].model.confidence
    if len(rows) < settings.MIN_FAST_PATH_ROWS:
        return None
    for scores, agent, weight in scored_texts(folds, settings.DEFAULT_OUT_OF_SCOPE_SHARE):
        if agent is None and confidence.of_text(scores).confidence < threshold:
            rows.append((confidence.of_text(scores.without_encoder()).confidence, weight, 0, 0))
    sure, *others = np.array(sorted(rows, reverse=True), float).T
    lost, easy, changes = np.cumsum(others, axis=1)
    # Halfway from the threshold to 1, so that the words decide nothing that is in doubt.
    allowed = (lost <= settings.TOLERATED_LOSS * count) & (sure >= (1 + threshold) / 2)
    if (last := int(allowed.sum()) - 1) < 0 or easy[last] < _MIN_SHARE * count:
        return None
    return FittedFastPath(float(sure[last]), count, int(easy[last]), int(changes[last]))


def fast_path_of(
    fitted: FittedFastPath, model: Model, agents: Sequence[Agent], examples: Examples
) -> FastPath:
    """Leave out the agents that held-out rows say too little about, and those near them."""
    head = model.head
    few = request_counts(examples, len(agents)) < FEW_ROWS
    risky = {index for index, agent in enumerate(agents) if agent.threshold or few[index]}
    risky |= set(head.negative_agents.tolist())  # The words know nothing of `not_good_at`.
    risky |= agents_near(head.exemplars[few[head.exemplar_agents]], head)
    return FastPath(fitted.min_confidence, tuple(sorted(risky)))
