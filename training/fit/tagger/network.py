"""The tagger's layers, and how they are trained."""

import random
from collections.abc import Iterator
from itertools import islice

import torch
from torch import Tensor, nn

from training.augment.composer import Scene
from training.fit.tagger.labels import IGNORED, batches_of
from training.fit.tagger.words import WordTable

_WIDTH = 48
_WITHIN_WIDTH = 16
_RATE = 1e-2
_NARROWING_RATE = 0.25  # times the layers'
_DECAY = 0.02
_WARM_UP = 0.05
_DROPOUT = 0.1


class Layers(nn.Module):
    """A bidirectional LSTM, from each word's narrowed vector to its three logits."""

    def __init__(self) -> None:
        super().__init__()
        self.recurrent = nn.LSTM(
            _WIDTH + _WITHIN_WIDTH, _WIDTH, 2, batch_first=True, bidirectional=True
        )
        self.within = nn.Linear(_WIDTH, _WITHIN_WIDTH)
        self.logits = nn.Linear(2 * _WIDTH, 3)
        with torch.no_grad():  # Forget gates start open, since a frame can lie far from its words.
            for name, bias in self.recurrent.named_parameters():
                if name.startswith("bias_ih"):
                    bias[_WIDTH : 2 * _WIDTH] = torch.linspace(0.5, 3, _WIDTH)

    def forward(self, words: Tensor) -> Tensor:
        """`words` holds two vectors for each unit, in turn: its own, and what encloses it."""
        units = torch.cat([words[:, ::2], self.within(words[:, 1::2]).tanh()], dim=-1)
        logits: Tensor = self.logits(self.recurrent(units)[0])
        return logits


class TaggerTrainer:
    """The word vectors stay frozen, so a word that training never met lies near its synonyms."""

    def __init__(self, table: WordTable, rng: random.Random) -> None:
        self.table, self._rng = table, rng
        self._vectors = torch.from_numpy(table.vectors)
        self._narrow = nn.Linear(table.vectors.shape[1], _WIDTH)
        self.layers = Layers()

    def narrowed_table(self) -> Tensor:
        narrowed: Tensor = self._narrow(self._vectors).detach()
        return narrowed

    def fit(self, scenes: Iterator[Scene], steps: int, rate_share: float = 1) -> None:
        rate = _RATE * rate_share
        layers, narrow = [*self.layers.parameters()], [*self._narrow.parameters()]
        optimiser = torch.optim.AdamW(layers, rate, (0.9, 0.98), weight_decay=_DECAY, fused=True)
        optimiser.add_param_group({"params": narrow, "lr": rate * _NARROWING_RATE})
        rates = torch.optim.lr_scheduler.LambdaLR(
            optimiser,
            lambda step: min((step + 1) / (_WARM_UP * steps + 1), 1.3 * (1 - step / steps), 1),
        )
        for rows, targets in islice(batches_of(scenes, self.table, self._rng), steps):
            self._loss(rows, targets).backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(layers + narrow, 1.0, foreach=True)
            optimiser.step()
            rates.step()
            optimiser.zero_grad()

    def _loss(self, rows: Tensor, targets: Tensor) -> Tensor:
        distinct, places = rows.unique(return_inverse=True)  # type: ignore[no-untyped-call]
        words = self._narrow(self._vectors[distinct])[places]
        words = nn.functional.dropout(words, _DROPOUT)
        known = targets != IGNORED
        losses = nn.functional.binary_cross_entropy_with_logits(
            self.layers(words), targets, known.float(), reduction="none"
        )
        # Dividing by the root of its length lets a short message count nearly as a long one does.
        return (losses.sum(1) / known.sum(1).clamp(min=1).sqrt()).sum() / 100
