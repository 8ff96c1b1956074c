"""The tagger's layers, and how they are trained."""

import os
import random
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, islice

import torch
from torch import Tensor, nn

from router_model.text.units import KINDS, lead_in, units_of
from training.augment.composer import Scene
from training.fit.tagger.words import WordTable

E = lambda k, d: type(d)(os.environ.get(k, d))
_WIDTH = E("W", 48)
_BATCH_UNITS = E("BU", 768)
_SORTED_RUN = 1024  # scenes that are sorted by length together, so that batches need no padding
_RATE = E("LR", 1e-2)
_WARM_UP = 0.05
_DROPOUT = E("DO", 0.15)
_NOISE = E(
    "NOISE", 0.18
)  # of words are hidden, and as many are replaced, so that no one word is needed
_IGNORED = -1.0

_Labelled = tuple[list[int], list[tuple[float, float, float]]]


class Layers(nn.Module):
    """From a word's narrowed vector to its three logits."""

    def __init__(self) -> None:
        super().__init__()
        self.recurrent = nn.LSTM(_WIDTH, _WIDTH, 2, batch_first=True, bidirectional=True)
        self.logits = nn.Linear(2 * _WIDTH, 3)
        with torch.no_grad():  # Forget gates start open, since a frame can lie far from its words.
            for name, bias in self.recurrent.named_parameters():
                if name.startswith("bias_ih"):
                    bias[_WIDTH : 2 * _WIDTH] = torch.linspace(0.5, 3, _WIDTH)

    def forward(self, words: Tensor) -> Tensor:
        logits: Tensor = self.logits(self.recurrent(words)[0])
        return logits


class TaggerTrainer:
    def __init__(self, table: WordTable, rng: random.Random) -> None:
        self.table, self._rng = table, rng
        self._vectors = torch.from_numpy(table.vectors)
        self._narrow = nn.Linear(table.vectors.shape[1], _WIDTH)
        self.layers = Layers()

    def narrowed_table(self) -> Tensor:
        narrowed: Tensor = self._narrow(self._vectors).detach()
        return narrowed

    def fit(
        self,
        scenes: Iterator[Scene],
        steps: int,
        rate: float = 1,
        on_step: Callable[[], None] = lambda: None,
    ) -> None:
        groups = [
            {"params": self.layers.parameters()},
            {"params": self._narrow.parameters(), "lr": _RATE * rate / 4},
        ]
        optimiser = torch.optim.AdamW(
            groups, _RATE * rate, betas=(0.9, 0.98), weight_decay=E("WD", 0.02), fused=True
        )
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser,
            lambda step: min((step + 1) / (_WARM_UP * steps + 1), 1.3 * (1 - step / steps), 1),
        )
        for batch in islice(self._batches(scenes), steps):
            self._loss(batch).backward()
            nn.utils.clip_grad_norm_(
                [*self.layers.parameters(), *self._narrow.parameters()], 1.0, foreach=True
            )
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
            on_step()

    def _batches(self, scenes: Iterator[Scene]) -> Iterator[list[_Labelled]]:
        while True:
            run = sorted(
                map(self._labelled, islice(scenes, _SORTED_RUN)), key=lambda one: len(one[0])
            )
            batches: list[list[_Labelled]] = [[]]
            for one in filter(lambda one: one[0], run):
                if batches[-1] and len(one[0]) * (len(batches[-1]) + 1) > _BATCH_UNITS:
                    batches.append([])
                batches[-1].append(one)
            self._rng.shuffle(batches)
            yield from batches

    def _labelled(self, scene: Scene) -> _Labelled:
        """Each unit's row in the table, and its targets in the order of the graph's logits."""
        rows = [self.table.rows.get(name, 0) for name in lead_in(scene.question)]
        targets = [(_IGNORED,) * 3] * len(rows)
        ends = list(accumulate(len(piece.text) for piece in scene.pieces))
        continues = _IGNORED if scene.continues is None else float(scene.continues)
        noise = self._rng.uniform(0, 2 * _NOISE)
        for unit in units_of(scene.text):
            role = scene.pieces[bisect_right(ends, unit.start)].role
            row = self.table.rows.get(unit.name, 0)
            joins = _IGNORED if role == "surrounding" else float(role == "joiner")
            if unit.is_word:
                row = self._varied(
                    row, unit.name, noise * (1 if role == "surrounding" else E("ASKN", 0.4))
                )
                targets.append((float(role != "surrounding"), joins, continues))
            else:
                targets.append((_IGNORED, joins, _IGNORED))
            rows.append(row)
        return rows, targets

    def _varied(self, row: int, name: str, share: float) -> int:
        """Real surroundings are worded in more ways than any list has."""
        draw = self._rng.random() / share
        if draw >= 1 or name in KINDS:
            return row
        if draw < 0.7 and row:
            return self._rng.choice(self.table.neighbours[row])
        return 0 if draw < 0.85 else self._rng.randrange(len(self._vectors))

    def _loss(self, batch: Sequence[_Labelled]) -> Tensor:
        length = len(batch[-1][0])
        rows = torch.tensor([found + [0] * (length - len(found)) for found, _ in batch])
        targets = torch.tensor(
            [found + [(_IGNORED,) * 3] * (length - len(found)) for _, found in batch]
        )
        distinct, places = rows.unique(return_inverse=True)
        words = self._narrow(nn.functional.dropout(self._vectors[distinct], _DROPOUT))[places]
        logits = self.layers(words)
        known = targets != _IGNORED
        losses = (
            nn.functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
            * known
        )
        # A short message counts nearly as much as a long one.
        return (losses.sum(1) / known.sum(1).clamp(min=1).sqrt()).sum() / _BATCH_UNITS * 8
