"""Moving the encoder so that each agent's requests gather around one vector."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from datasets import Dataset
from torch import Tensor, nn

from router_model.agents.examples import Examples
from router_model.model.arrays import Floats
from router_model.model.classifier import NO_AGENT_COSINE
from training.fit.backbone import Backbone
from training.fit.examples import FOLLOW_UP, sample_by_agent

_RATE = 2e-4
_RATE_WIDTH = 384  # a wider encoder gets a lower rate, in proportion
_HEAD_RATE = 10  # times the encoder's
_WARM_UP = 0.1
_TOKENS = 64
_SCALE = 20
_MARGIN = 0.15
_LABEL_NOISE = 0.1  # the share of wrong labels that the loss allows for
_FOLLOW_UP_TARGET = 0.9  # below 1, so a turn that does name its agent is learned as that agent's


class Trainer:
    """An encoder in training, with a vector for each agent and one for follow-ups."""

    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone
        self.losses: list[float] = []
        self._weights = backbone.weights
        self._pretrained = [weight.detach().clone() for weight in self._weights]
        self._vectors = nn.Parameter(torch.empty(0))

    @property
    def vectors(self) -> Floats:
        return nn.functional.normalize(self._vectors.detach(), dim=-1).cpu().numpy()

    def reset(self, examples: Examples, agent_count: int) -> None:
        """Go back to the pretrained weights, with each vector at the mean of its examples."""
        self._load(self._pretrained)
        self.losses = []
        shown = [one for one in examples if one.is_positive or one.agent == FOLLOW_UP]
        sample = sample_by_agent(shown, max(8, min(60, 3000 // agent_count)))
        embeddings = self.backbone.embed([example.text for example in sample])
        sums = np.zeros((agent_count + 1, embeddings.shape[1]), np.float32)
        np.add.at(sums, [example.agent for example in sample], embeddings)
        means = nn.functional.normalize(torch.from_numpy(sums), dim=-1)
        self._vectors = nn.Parameter(means.to(self.backbone.device))

    def fit(
        self, batches: Sequence[Examples], on_step: Callable[[], None], rate_share: float = 1
    ) -> None:
        width = self.backbone.transformer.config.hidden_size
        rate = rate_share * _RATE * min(1, _RATE_WIDTH / width)
        tokens = self._tokenised({example.text for batch in batches for example in batch})
        optimiser = torch.optim.AdamW(self._weights, lr=rate, fused=True)
        optimiser.add_param_group({"params": [self._vectors], "lr": rate * _HEAD_RATE})
        steps = len(batches)
        rates = torch.optim.lr_scheduler.LambdaLR(
            optimiser,
            lambda step: min((step + 1) / (_WARM_UP * steps + 1), 1.1 * (1 - step / steps)),
        )
        for batch in batches:
            loss = self._loss(batch, [tokens[example.text] for example in batch])
            loss.backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(self._weights, 1.0, foreach=True)
            optimiser.step()
            rates.step()
            optimiser.zero_grad()
            self.losses.append(loss.item())
            on_step()

    @contextmanager
    def averaged(self, share: float) -> Iterator[None]:
        """Interpolate for a while: go only `share` of the way from the pretrained weights.

        That keeps what the encoder knew of other topics and languages, and blunts wrong labels.
        """
        tuned = [weight.detach().clone() for weight in self._weights]
        with torch.no_grad():
            for weight, pretrained in zip(self._weights, self._pretrained, strict=True):
                weight.lerp_(pretrained, 1 - share)
        try:
            yield
        finally:
            self._load(tuned)

    def _load(self, values: Sequence[Tensor]) -> None:
        with torch.no_grad():
            for weight, value in zip(self._weights, values, strict=True):
                weight.copy_(value)

    def _tokenised(self, texts: set[str]) -> dict[str, list[int]]:
        def tokenise(batch: list[str]) -> dict[str, list[list[int]]]:
            whole = (encoding.ids for encoding in self.backbone.tokenizer.encode_batch(batch))
            return {"ids": [ids[:-1][: _TOKENS - 1] + ids[-1:] for ids in whole]}

        # Left to itself, `map` would serialise the whole network to make a fingerprint.
        table = Dataset.from_dict({"text": sorted(texts)}).map(
            tokenise, batched=True, input_columns="text", new_fingerprint="tokens"
        )[:]
        return dict(zip(table["text"], table["ids"], strict=True))

    def _loss(self, batch: Examples, sequences: Sequence[Sequence[int]]) -> Tensor:
        with self.backbone.autocast():
            embeddings = self.backbone.pooled(sequences)
        cosines = embeddings @ nn.functional.normalize(self._vectors, dim=-1).T
        no_agent = torch.full_like(cosines[:, :1], NO_AGENT_COSINE)
        cosines = torch.cat([cosines[:, :-1], no_agent, cosines[:, -1:]], dim=1)
        targets = _soft_targets(batch, cosines.shape[1]).to(cosines.device)
        probabilities = torch.softmax(_SCALE * (cosines - _MARGIN * (targets > 0)), dim=1)
        # The constant caps the pull of a row that the model finds quite unlike its label.
        right = (probabilities * targets).sum(1)
        return -torch.log((1 - _LABEL_NOISE) * right + _LABEL_NOISE / cosines.shape[1]).mean()


def _soft_targets(batch: Examples, answers: int) -> Tensor:
    """Return the target for each class: every agent, then no agent, then a follow-up."""
    targets = torch.zeros(len(batch), answers)
    for row, example in zip(targets, batch, strict=True):
        if example.kind == "negative":
            row[:FOLLOW_UP] = 1
        row[example.agent] = float(example.kind != "negative")
        if example.may_follow:
            row[FOLLOW_UP] = _FOLLOW_UP_TARGET
    return targets
