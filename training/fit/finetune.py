"""Moving the encoder so that each agent's requests gather around one vector."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from datasets import Dataset
from torch import Tensor, nn

from router_model.agents.examples import Examples
from router_model.model.arrays import Floats
from router_model.model.classifier import NO_AGENT_COSINE
from training.fit.backbone import Backbone
from training.fit.examples import FOLLOW_UP, sample_by_agent
from training.fit.losses import distillation_loss, label_loss

_RATE = 2e-4
_RATE_WIDTH = 384  # a wider encoder gets a lower rate, in proportion
_HEAD_RATE = 10  # times the encoder's
_WARM_UP = 0.1
_TOKENS = 64
_NOISE = 0.4  # of the hidden states' spread
# How far the weights that are used go toward the tuned ones. Descriptions are less to be trusted.
_KEPT_FOR_DESCRIPTIONS = 0.1
_KEPT_FOR_REQUESTS = 0.8


class Trainer:
    """An encoder in training, with a vector for each agent and one for follow-ups.

    Each run starts from the pretrained weights, and the mean of all runs is kept.
    """

    def __init__(self, backbone: Backbone, agent_count: int, on_step: Callable[[], None]) -> None:
        self.backbone = backbone
        self.losses: list[float] = []  # of the last run
        self._on_step = on_step
        self._vectors = nn.Parameter(
            torch.zeros(agent_count + 1, backbone.width, device=backbone.device)
        )
        self._weights = backbone.weights
        self._pretrained = [weight.detach().clone() for weight in self._weights]
        self._mean = [torch.zeros_like(weight) for weight in (*self._weights, self._vectors)]
        self._runs = 0

    @property
    def vectors(self) -> Floats:
        return nn.functional.normalize(self._vectors.detach(), dim=-1).cpu().numpy()

    def fit(
        self, examples: Examples, batches: Sequence[Examples], teacher: "Trainer | None" = None
    ) -> None:
        """`batches` are drawn from `examples`. Only a teacher can label any others in them."""
        self._reset(examples)
        rate = _RATE * min(1, _RATE_WIDTH / self.backbone.transformer.config.hidden_size)
        tokens = self._tokenised({example.text for batch in batches for example in batch})
        optimiser = torch.optim.AdamW(self._weights, lr=rate, fused=True)
        optimiser.add_param_group({"params": [self._vectors], "lr": rate * _HEAD_RATE})
        steps = len(batches)
        rates = torch.optim.lr_scheduler.LambdaLR(
            optimiser,
            lambda step: min((step + 1) / (_WARM_UP * steps + 1), 1.1 * (1 - step / steps)),
        )
        for batch in batches:
            with self.backbone.autocast():
                sequences = [tokens[example.text] for example in batch]
                embeddings = self.backbone.pooled(sequences, noise=_NOISE)
            cosines = self._cosines(embeddings)
            loss = label_loss(cosines, batch)
            if teacher:
                loss = loss + distillation_loss(cosines, teacher.cosines_of(batch))
            loss.backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(self._weights, 1.0, foreach=True)
            optimiser.step()
            rates.step()
            optimiser.zero_grad()
            self.losses.append(loss.item())
            self._on_step()
        self._runs += 1
        _move(self._mean, [*self._weights, self._vectors], 1 / self._runs)

    def average(self) -> None:
        """Take the mean of all runs' weights. Their errors differ, so it is better than any one."""
        _move([*self._weights, self._vectors], self._mean, 1)

    def move_back(self, examples: Examples) -> None:
        """Go part of the way back to the pretrained weights, the further the fewer are requests.

        That keeps what the encoder knew of other topics and languages, and blunts wrong labels.
        """
        requests = min(1, 2 * sum(example.is_request for example in examples) / len(examples))
        kept = _KEPT_FOR_DESCRIPTIONS + requests * (_KEPT_FOR_REQUESTS - _KEPT_FOR_DESCRIPTIONS)
        _move(self._weights, self._pretrained, 1 - kept)

    @torch.no_grad()
    def cosines_of(self, examples: Examples) -> Tensor:
        embeddings = self.backbone.embed([example.text for example in examples])
        return self._cosines(torch.from_numpy(embeddings).to(self.backbone.device))

    def _reset(self, examples: Examples) -> None:
        """Go back to the pretrained weights, with each vector at the mean of its examples."""
        _move(self._weights, self._pretrained, 1)
        self.losses = []
        shown = [one for one in examples if one.is_positive or one.agent == FOLLOW_UP]
        sample = sample_by_agent(shown, max(8, min(60, 3000 // len(self._vectors))))
        sums = np.zeros(self._vectors.shape, np.float32)
        embeddings = self.backbone.embed([example.text for example in sample])
        np.add.at(sums, [example.agent for example in sample], embeddings)
        means = nn.functional.normalize(torch.from_numpy(sums), dim=-1)
        _move([self._vectors], [means.to(self.backbone.device)], 1)

    def _tokenised(self, texts: set[str]) -> dict[str, list[int]]:
        def tokenise(batch: list[str]) -> dict[str, list[list[int]]]:
            whole = (encoding.ids for encoding in self.backbone.tokenizer.encode_batch(batch))
            return {"ids": [ids[:-1][: _TOKENS - 1] + ids[-1:] for ids in whole]}

        # Left to itself, `map` would serialise the whole network to make a fingerprint.
        table = Dataset.from_dict({"text": sorted(texts)}).map(
            tokenise, batched=True, input_columns="text", new_fingerprint="tokens"
        )[:]
        return dict(zip(table["text"], table["ids"], strict=True))

    def _cosines(self, embeddings: Tensor) -> Tensor:
        """Return the score of each class: every agent, then no agent, then a follow-up."""
        cosines = embeddings @ nn.functional.normalize(self._vectors, dim=-1).T
        no_agent = torch.full_like(cosines[:, :1], NO_AGENT_COSINE)
        return torch.cat([cosines[:, :-1], no_agent, cosines[:, -1:]], dim=1)


@torch.no_grad()
def _move(weights: Sequence[Tensor], ends: Sequence[Tensor], share: float) -> None:
    for weight, end in zip(weights, ends, strict=True):
        weight.lerp_(end, share)
