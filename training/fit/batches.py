"""Which examples each step of fine-tuning sees."""

import math
import random
import statistics
from collections import Counter
from dataclasses import replace

from router_model.agents.examples import Example, Examples
from router_model.text.normalisation import normalise
from training.augment.composer import Composer
from training.augment.noise import with_noise, with_words_dropped

BATCH = 32

_MIN_STEPS = 30
_BACKGROUND_SHARE = 0.15  # of an epoch, with a minimum for small logs
_MIN_BACKGROUND = 32
_SMALL_AGENT = 40  # examples; one with fewer than this and than the median agent is repeated
_MAX_REPEATS = 8
_NOISY_SHARE = 0.15  # of the requests, in each epoch
_UNLABELLED_EPOCHS = 2
_STUDENT_EPOCHS = 3  # times the encoder's
_STUDENT_BATCH = 64
_SORTED_RUN = 16  # batches whose examples are sorted by length together, to save padding

Batches = list[list[Example]]


def encoder_batches(examples: Examples, background: Examples, rng: random.Random) -> Batches:
    """Plan the batches for a pretrained encoder."""
    balanced = _balanced(examples)
    batches: Batches = []
    for _ in range(_epochs(len(balanced))):
        batches += _epoch(balanced, background, rng)
    while len(batches) < _MIN_STEPS:
        batches += _epoch(balanced, background, rng)
    return batches


def with_unlabelled(batches: Batches, unlabelled: Examples, rng: random.Random) -> Batches:
    """Plan for an encoder that has a teacher."""
    mixed = [*batches]
    for _ in range(_UNLABELLED_EPOCHS):
        mixed += _batches([*unlabelled], BATCH, rng)
    rng.shuffle(mixed)
    return mixed


def student_batches(
    examples: Examples, background: Examples, splices: Examples, rng: random.Random
) -> Batches:
    """Plan for a student, which starts from nothing and needs more epochs and off-topic text."""
    twice = [*background, *background]
    batches: Batches = []
    for _ in range(_STUDENT_EPOCHS * _epochs(len(examples) + 1)):
        mixed = [*examples, *splices, *rng.sample(twice, min(len(examples) // 2, len(twice)))]
        batches += _batches(mixed, _STUDENT_BATCH, rng)
    return batches


def _epochs(examples: int) -> int:
    """Return 6 for 400 examples, 4 for 2,000 and 2 from 15,000."""
    return max(2, min(6, round(4 * math.pow(2000 / examples, 0.25))))


def _balanced(examples: Examples) -> list[Example]:
    counts = Counter(example.agent for example in examples if example.is_positive)
    floor = min(_SMALL_AGENT, statistics.median(counts.values()))
    repeats = {agent: max(1, min(_MAX_REPEATS, round(floor / n))) for agent, n in counts.items()}
    return [example for example in examples for _ in range(repeats.get(example.agent, 1))]


def _epoch(examples: list[Example], background: Examples, rng: random.Random) -> Batches:
    wanted = max(_MIN_BACKGROUND, round(_BACKGROUND_SHARE * len(examples)))
    mixed = examples + rng.sample(background, min(wanted, len(background)))
    composer = Composer((), "training", rng)
    for index, example in enumerate(mixed):
        if example.kind in ("log", "example", "background"):
            text = example.text
            if rng.random() < _NOISY_SHARE:
                text = normalise(with_noise(text, composer, rng))
            mixed[index] = replace(example, text=with_words_dropped(text, rng))
    return _batches(mixed, BATCH, rng)


def _batches(mixed: list[Example], size: int, rng: random.Random) -> Batches:
    rng.shuffle(mixed)
    batches = []
    for start in range(0, len(mixed), size * _SORTED_RUN):
        run = sorted(mixed[start : start + size * _SORTED_RUN], key=_size)
        batches += [run[first : first + size] for first in range(0, len(run), size)]
    rng.shuffle(batches)
    return batches


def _size(example: Example) -> int:
    """Bytes follow the number of tokens across scripts better than characters do."""
    return len(example.text.encode())
