"""Distilling the finished model's similarities into a student."""

import random
from collections import Counter
from collections.abc import Iterable

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from router_model.agents.examples import Examples, example_of
from router_model.model.arrays import Floats
from router_model.model.classifier import MAX_EASY_CHARACTERS, Classifier
from router_model.text.scripts import NO_LETTERS, scripts_of
from training.augment.languages import languages_of, shipped_texts
from training.augment.noise import spliced
from training.fit.backbone import embed_all
from training.fit.batches import student_batches
from training.fit.examples import NO_AGENT, UNLABELLED
from training.fit.student.network import UNKNOWN, Student

_MAX_EXAMPLES = 30_000  # more would add time, and few easy requests
_MIN_BACKGROUND = 700  # texts. Large logs get as many as they have rows.
_SPLICES_A_ROW = 3
_MAX_SPLICES = 10_000
_RATE = 2e-3
_WEIGHT_DECAY = 0.05
_WARM_UP = 0.05
_SCALE = 10
_SCOPE_EDGE = 0.5  # the similarity of "no agent", in comparing the two rankings
_ALL_WEIGHT = 20  # of the error in every agent's similarity
_FIRST_WEIGHT = 5  # of that in the first agent's, which decides whether a text is in scope
_PER_SCRIPT = 30_000
_IN_USE = 0.05  # of the logs' tokens


class Distiller:
    """It teaches a student the similarities that `model` finds in its rows, and around them."""

    def __init__(
        self,
        model: Classifier,
        table: Floats,
        examples: Examples,
        background: Examples,
        rng: random.Random,
    ) -> None:
        """`table` holds the encoder's word vectors."""
        short = [example for example in examples if len(example.text) <= MAX_EASY_CHARACTERS]
        sample = rng.sample(short, min(len(short), _MAX_EXAMPLES))
        background, splices = _background(sample, background, rng), _splices(sample, rng)
        texts = sorted({example.text for example in (*sample, *background, *splices)})
        self._batches = student_batches(sample, background, splices, rng)
        self._tokenizer = model.encoder.tokenizer
        sequences = [model.encoder.ids_of(text)[0].tolist() for text in texts]
        known = known_tokens(self._tokenizer, sequences)
        self.row_of_id = np.full(self._tokenizer.get_vocab_size(), UNKNOWN)
        self.row_of_id[known] = 1 + np.arange(len(known))
        vectors = table[known] - table[known].mean(0)
        self._table = torch.from_numpy(np.pad(vectors / vectors.std(), ((1, 0), (0, 0))))
        self._places = {text: index for index, text in enumerate(texts)}
        self._rows = [torch.from_numpy(self.row_of_id[ids]) for ids in sequences]
        similarity = list(map(model.head.similarity, embed_all(model.encoder, texts)))
        self._similarity = torch.from_numpy(np.array(similarity, np.float32))

    def distil(self) -> Student:
        batches = self._batches
        with torch.random.fork_rng([]):  # The encoder's next run is the same with no student.
            student = Student(self._table, self._similarity.shape[1])
        optimiser = torch.optim.AdamW(
            student.parameters(), _RATE, weight_decay=_WEIGHT_DECAY, fused=True
        )
        steps = len(batches)
        rates = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / (_WARM_UP * steps + 1), 1 - step / (steps + 1))
        )
        for batch in batches:
            places = [self._places[example.text] for example in batch]
            rows = [self._rows[index] for index in places]
            padded = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=UNKNOWN)
            predicted = student(student.narrow(self._table[padded]), (padded != UNKNOWN)[..., None])
            _loss(predicted, self._similarity[places]).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            rates.step()
            optimiser.zero_grad()
        return student


def _background(examples: Examples, background: Examples, rng: random.Random) -> Examples:
    """Off-topic texts, and requests on all subjects, show where the teacher's agents end."""
    languages = languages_of([example.text for example in examples])
    texts = [text for language in languages for text in shipped_texts("request", language)]
    drawn = rng.sample(texts, min(len(texts), len(examples) // 2))
    found = [*background, *(example_of(text, NO_AGENT, "background") for text in drawn)]
    return rng.sample(found, min(len(found), max(len(examples), _MIN_BACKGROUND)))


def _splices(examples: Examples, rng: random.Random) -> Examples:
    """The teacher is sure of every row that it has learned. Texts between rows show its doubts."""
    count = min(_SPLICES_A_ROW * len(examples), _MAX_SPLICES)
    pairs = (rng.choices(examples, k=2) for _ in range(count))
    return [example_of(spliced(one.text, two.text, rng), UNLABELLED, "log") for one, two in pairs]


def _loss(predicted: Tensor, similarity: Tensor) -> Tensor:
    def ranking(scores: Tensor) -> Tensor:
        return _SCALE * nn.functional.pad(scores, (0, 1), value=_SCOPE_EDGE)

    errors = (predicted - similarity).square()
    firsts = torch.stack([similarity.argmax(1), predicted.argmax(1)], dim=1)
    return (
        nn.functional.cross_entropy(ranking(predicted), ranking(similarity).softmax(1))
        + _ALL_WEIGHT * errors.mean()
        + _FIRST_WEIGHT * errors.gather(1, firsts).mean()
    )


def known_tokens(tokenizer: Tokenizer, sequences: Iterable[Iterable[int]]) -> list[int]:
    """List the logs' tokens, and each used script's commonest, which vocabularies put first."""

    def script_of(token: int) -> str:
        return scripts_of(tokenizer.id_to_token(token) or "")[-1]

    own = Counter(token for sequence in sequences for token in sequence)
    uses: Counter[str] = Counter()
    for token, count in own.items():
        uses[script_of(token)] += count
    room = {script: _PER_SCRIPT for script, n in uses.items() if n >= _IN_USE * own.total()}
    room[NO_LETTERS] = _PER_SCRIPT // 15
    known = set(own)
    for token in range(tokenizer.get_vocab_size()):
        if room.get(script := script_of(token)):
            room[script] -= 1
            known.add(token)
    return sorted(known)
