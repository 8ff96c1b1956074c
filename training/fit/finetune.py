"""Moving a copy of the encoder so that each agent's requests gather around one vector."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from datasets import Dataset
from torch import Tensor, nn

from router_model.agents.examples import Examples
from router_model.model.agent_vectors import labels_of
from router_model.model.arrays import Floats, l2_normalised
from router_model.model.confidence import NO_AGENT_COSINE
from router_model.model.head import class_centroids
from training import settings
from training.fit.backbone import Backbone
from training.fit.examples import FOLLOW_UP, UNLABELLED, Embed, sample_by_agent

_MAX_TOKENS = 64  # of a crop


@dataclass(frozen=True)
class Tuned:
    backbone: Backbone
    vectors: Floats  # one for each agent and one for follow-ups, at unit length
    losses: list[float]  # by step


def initial_vectors(examples: Examples, agent_count: int, embed: Embed) -> Floats:
    """Start each vector at the mean of its examples."""
    shown = [one for one in examples if one.is_positive or one.agent == FOLLOW_UP]
    sample = sample_by_agent(shown, max(8, min(60, 3000 // agent_count)))
    embeddings = embed([example.text for example in sample])
    return class_centroids(embeddings, labels_of(sample), agent_count + 1)


def fine_tune(
    pretrained: Backbone,
    start: Floats,
    batches: Sequence[Examples],
    on_step: Callable[[], None],
    teacher: Tuned | None = None,
) -> Tuned:
    """Only a teacher can label the unlabelled examples in `batches`."""
    backbone, steps = pretrained.copy(), len(batches)
    weights, vectors = backbone.weights, nn.Parameter(torch.tensor(start, device=backbone.device))
    rate = settings.LEARNING_RATE * min(1, 384 / backbone.transformer.config.hidden_size)
    optimiser = torch.optim.AdamW(weights, lr=rate, fused=True)
    optimiser.add_param_group({"params": [vectors], "lr": rate * settings.HEAD_RATE})
    rates = torch.optim.lr_scheduler.LambdaLR(
        optimiser,
        lambda step: min((step + 1) / (settings.WARM_UP * steps + 1), 1.1 * (1 - step / steps)),
    )
    tokens = _tokenised(backbone, {example.text for batch in batches for example in batch})
    losses = []
    for batch in batches:
        with backbone.autocast():
            sequences = [tokens[example.text] for example in batch]
            embeddings = backbone.pooled(sequences, noise=settings.HIDDEN_NOISE)
        cosines = _cosines(embeddings, vectors)
        loss = _label_loss(cosines, batch)
        if teacher:
            loss = loss + _distillation_loss(cosines, teacher, batch)
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
        optimiser.step()
        rates.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        on_step()
    return Tuned(backbone, l2_normalised(vectors.detach().cpu().numpy()), losses)


@torch.no_grad()
def interpolated(pretrained: Backbone, runs: Sequence[Tuned], examples: Examples) -> Tuned:
    """Go part of the way from the pretrained weights to the mean of the runs' weights.

    The runs' errors differ, so their mean is better than any one. Stopping short keeps what the
    encoder knew of other topics and languages. It stops the sooner, the fewer are requests.
    """
    requests = min(1, 2 * sum(example.is_request for example in examples) / len(examples))
    share = float(np.interp(requests, (0, 1), settings.INTERPOLATION))
    backbone = pretrained.copy()
    tuned = (run.backbone.weights for run in runs)
    for weight, *ends in zip(backbone.weights, *tuned, strict=True):
        weight.lerp_(torch.stack(ends).mean(0), share)
    vectors = l2_normalised(np.mean([run.vectors for run in runs], axis=0))
    return Tuned(backbone, vectors, runs[-1].losses)


def _tokenised(backbone: Backbone, texts: set[str]) -> dict[str, list[int]]:
    def tokenise(batch: list[str]) -> dict[str, list[list[int]]]:
        whole = (encoding.ids for encoding in backbone.tokenizer.encode_batch(batch))
        return {"ids": [ids[:-1][: _MAX_TOKENS - 1] + ids[-1:] for ids in whole]}

    # Left to itself, `map` would serialise the whole network to make a fingerprint.
    table = Dataset.from_dict({"text": sorted(texts)}).map(
        tokenise, batched=True, input_columns="text", new_fingerprint="tokens"
    )[:]
    return dict(zip(table["text"], table["ids"], strict=True))


def _cosines(embeddings: Tensor, vectors: Tensor) -> Tensor:
    """Return the score of each class: every agent, then no agent, then a follow-up."""
    cosines = embeddings @ nn.functional.normalize(vectors, dim=-1).T
    no_agent = torch.full_like(cosines[:, :1], NO_AGENT_COSINE)
    return torch.cat([cosines[:, :-1], no_agent, cosines[:, -1:]], dim=1)


def _label_loss(cosines: Tensor, batch: Examples) -> Tensor:
    targets = torch.zeros(cosines.shape)
    for row, example in zip(targets, batch, strict=True):
        if example.kind == "negative":
            row[:FOLLOW_UP] = 1
        if example.agent != UNLABELLED:
            row[example.agent] = float(example.kind != "negative")
        if example.may_follow:
            row[FOLLOW_UP] = settings.FOLLOW_UP_TARGET
    targets, noise = targets.to(cosines.device), settings.LABEL_NOISE
    probabilities = torch.softmax(settings.SCALE * (cosines - settings.MARGIN * (targets > 0)), 1)
    # The constant caps the pull of a row that the model finds quite unlike its label.
    losses = -torch.log((1 - noise) * (probabilities * targets).sum(1) + noise / cosines.shape[1])
    return (losses * targets.any(1)).mean()


def _distillation_loss(cosines: Tensor, teacher: Tuned, batch: Examples) -> Tensor:
    embeddings = teacher.backbone.embed([example.text for example in batch])
    taught = _cosines(torch.from_numpy(embeddings), torch.from_numpy(teacher.vectors))
    targets = torch.softmax(settings.DISTILLATION_SCALE * taught.to(cosines.device), dim=1)
    return nn.functional.cross_entropy(settings.DISTILLATION_SCALE * cosines, targets)
