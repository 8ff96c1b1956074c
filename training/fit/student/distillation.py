"""Teaching students the closeness that the finished model finds in each lesson."""

import random
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from router_model.model.arrays import Floats
from router_model.model.classifier import Model
from router_model.model.fast_path import MAX_CHARACTERS
from training.fit.batches import student_batches
from training.fit.embedding import embed_all
from training.fit.examples import Lesson
from training.fit.student.network import UNKNOWN, Student
from training.fit.student.tokens import known_tokens

_MAX_LESSONS = 30_000  # more would add time, and few easy requests
_RATE = 3e-3
_WEIGHT_DECAY = 0.05
_WARM_UP = 0.05
_SCALE = 10
_SCOPE_EDGE = 0.5  # the closeness of "no agent", in comparing the two rankings
_ALL_WEIGHT = 20  # of the error in every agent's closeness
_FIRST_WEIGHT = 5  # of that in the first agent's, which decides whether a text is in scope


class Teacher:
    """The model reads each text once, however many students are taught."""

    def __init__(
        self,
        model: Model,
        table: Floats,
        lessons: Sequence[Lesson],
        background: Sequence[Lesson],
        chance: random.Random,
    ) -> None:
        """`table` holds the encoder's word vectors."""
        short = [lesson for lesson in lessons if len(lesson.text) <= MAX_CHARACTERS]
        sample = chance.sample(short, min(len(short), _MAX_LESSONS))
        texts = sorted({lesson.text for lesson in (*sample, *background)})
        self._background, self._chance = background, chance
        self._tokenizer = model.encoder.tokenizer
        sequences = [model.encoder.ids_of(text)[0].tolist() for text in texts]
        known = known_tokens(self._tokenizer, sequences)
        self.row_of_id = np.full(self._tokenizer.get_vocab_size(), UNKNOWN)
        self.row_of_id[known] = 1 + np.arange(len(known))
        vectors = table[known] - table[known].mean(0)
        self._table = torch.from_numpy(np.pad(vectors / vectors.std(), ((1, 0), (0, 0))))
        self._places = {text: at for at, text in enumerate(texts)}
        self._rows = [torch.from_numpy(self.row_of_id[ids]) for ids in sequences]
        closeness = list(map(model.head.closeness, embed_all(model.encoder, texts)))
        self._closeness = torch.from_numpy(np.array(closeness, np.float32))

    def teach(self, lessons: Sequence[Lesson]) -> Student:
        """A new student, which sees no lessons but these and the background."""
        read = [lesson for lesson in lessons if lesson.text in self._places]
        batches = student_batches(read, self._background, self._chance)
        student = Student(self._table, self._closeness.shape[1])
        optimiser = torch.optim.AdamW(
            student.parameters(), _RATE, weight_decay=_WEIGHT_DECAY, fused=True
        )
        steps = len(batches)
        rates = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda at: min((at + 1) / (_WARM_UP * steps + 1), 1 - at / (steps + 1))
        )
        for batch in batches:
            places = [self._places[lesson.text] for lesson in batch]
            rows = [self._rows[at] for at in places]
            padded = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=UNKNOWN)
            _loss(student(padded), self._closeness[places]).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            rates.step()
            optimiser.zero_grad()
        return student


def _loss(guess: Tensor, closeness: Tensor) -> Tensor:
    def ranking(scores: Tensor) -> Tensor:
        return _SCALE * nn.functional.pad(scores, (0, 1), value=_SCOPE_EDGE)

    errors = (guess - closeness).square()
    firsts = torch.stack([closeness.argmax(1), guess.argmax(1)], dim=1)
    return (
        nn.functional.cross_entropy(ranking(guess), ranking(closeness).softmax(1))
        + _ALL_WEIGHT * errors.mean()
        + _FIRST_WEIGHT * errors.gather(1, firsts).mean()
    )
