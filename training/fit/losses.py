"""What fine-tuning minimises. Cosines have a column for each agent, no agent, and follow-ups."""

import torch
from torch import Tensor, nn

from router_model.agents.examples import Examples
from training.fit.examples import FOLLOW_UP, UNLABELLED

_SCALE = 20
_MARGIN = 0.15
_LABEL_NOISE = 0.1  # the share of wrong labels that the loss allows for
_FOLLOW_UP_TARGET = 0.9  # below 1, so a turn that does name its agent is learned as that agent's
_DISTILLATION_SCALE = 15  # lower than the labels', so that the runners-up count too


def label_loss(cosines: Tensor, batch: Examples) -> Tensor:
    targets = _soft_targets(batch, cosines.shape[1]).to(cosines.device)
    probabilities = torch.softmax(_SCALE * (cosines - _MARGIN * (targets > 0)), dim=1)
    # The constant caps the pull of a row that the model finds quite unlike its label.
    right = (probabilities * targets).sum(1)
    losses = -torch.log((1 - _LABEL_NOISE) * right + _LABEL_NOISE / cosines.shape[1])
    return (losses * targets.any(1)).mean()


def distillation_loss(cosines: Tensor, teachers: Tensor) -> Tensor:
    targets = torch.softmax(_DISTILLATION_SCALE * teachers, dim=1)
    return nn.functional.cross_entropy(_DISTILLATION_SCALE * cosines, targets)


def _soft_targets(batch: Examples, answers: int) -> Tensor:
    targets = torch.zeros(len(batch), answers)
    for row, example in zip(targets, batch, strict=True):
        if example.agent == UNLABELLED:
            continue
        if example.kind == "negative":
            row[:FOLLOW_UP] = 1
        row[example.agent] = float(example.kind != "negative")
        if example.may_follow:
            row[FOLLOW_UP] = _FOLLOW_UP_TARGET
    return targets
