"""The tagger's layers, and how they are trained."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import torch
from torch import Tensor, nn

from benchmarks.tagger.labels import IGNORED, WordTable

WORD_WIDTH = 48

_WIDTH = 64
_WITHIN_WIDTH = 16
_DECAY = 0.02
_WARM_UP = 0.05
_DROPOUT = 0.1


class Layers(nn.Module):
    """A bidirectional LSTM, from each word's vector to its four logits."""

    def __init__(self) -> None:
        super().__init__()
        self.recurrent = nn.LSTM(
            WORD_WIDTH + _WITHIN_WIDTH, _WIDTH, 2, batch_first=True, bidirectional=True
        )
        self.within = nn.Linear(WORD_WIDTH, _WITHIN_WIDTH)
        self.logits = nn.Linear(2 * _WIDTH, 4)
        with torch.no_grad():  # Forget gates start open, since a frame can lie far from its words.
            for name, bias in self.recurrent.named_parameters():
                if name.startswith("bias_ih"):
                    bias[_WIDTH : 2 * _WIDTH] = torch.linspace(0.5, 3, _WIDTH)

    def forward(self, words: Tensor) -> Tensor:
        """`words` holds two vectors for each unit, in turn: its own, and what encloses it."""
        units = torch.cat([words[:, ::2], self.within(words[:, 1::2]).tanh()], dim=-1)
        logits: Tensor = self.logits(self.recurrent(units)[0])
        return logits


@dataclass(frozen=True)
class Network:
    table: WordTable
    words: nn.Module  # from rows of the table to vectors
    layers: Layers

    def word_vectors(self) -> Tensor:
        vectors: Tensor = self.words(torch.arange(len(self.table.rows))).detach()
        return vectors

    def fit(
        self, batches: Iterator[tuple[Tensor, Tensor]], steps: int, rate: float, words_rate: float
    ) -> None:
        layers, words = [*self.layers.parameters()], [*self.words.parameters()]
        optimiser = torch.optim.AdamW(layers, rate, (0.9, 0.98), weight_decay=_DECAY, fused=True)
        optimiser.add_param_group({"params": words, "lr": words_rate})
        rates = torch.optim.lr_scheduler.LambdaLR(
            optimiser,
            lambda step: min((step + 1) / (_WARM_UP * steps + 1), 1.3 * (1 - step / steps), 1),
        )
        for rows, targets in islice(batches, steps):
            self._loss(rows, targets).backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(layers + words, 1.0, foreach=True)
            optimiser.step()
            rates.step()
            optimiser.zero_grad()

    def _loss(self, rows: Tensor, targets: Tensor) -> Tensor:
        distinct, places = rows.unique(return_inverse=True)  # type: ignore[no-untyped-call]
        words = nn.functional.embedding(places, self.words(distinct))
        known = targets != IGNORED
        losses = nn.functional.binary_cross_entropy_with_logits(
            self.layers(nn.functional.dropout(words, _DROPOUT)),
            targets,
            known.float(),
            reduction="none",
        )
        # Dividing by the root of its length lets a short message count nearly as a long one does.
        return (losses.sum(1) / known.sum(1).clamp(min=1).sqrt()).sum() / 100
