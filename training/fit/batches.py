"""Which examples each step of fine-tuning sees."""

import math
import random
import statistics
from collections import Counter
from dataclasses import replace

from router_model.agents.examples import Example, Examples
from router_model.text.normalisation import normalise, words
from training import settings
from training.augment.noise import cropped, with_noise, with_words_dropped

_SORTED_RUN = 16  # batches whose examples are sorted by length together, to save padding
_SHORT_ROW = 15  # words

Batches = list[list[Example]]


def plan_batches(examples: Examples, background: Examples, rng: random.Random) -> Batches:
    balanced = _balanced(examples)
    batches: Batches = []
    for _ in range(_epochs(balanced)):
        batches += _epoch(balanced, background, rng)
    while len(batches) < settings.MIN_STEPS:
        batches += _epoch(balanced, background, rng)
    return batches


def with_unlabelled(batches: Batches, unlabelled: Examples, rng: random.Random) -> Batches:
    """Plan for an encoder that has a teacher."""
    mixed = [*batches]
    for _ in range(settings.UNLABELLED_EPOCHS):
        mixed += _batches([replace(one, text=cropped(one.text, rng)) for one in unlabelled], rng)
    rng.shuffle(mixed)
    return mixed


def _epochs(examples: Examples) -> int:
    """Many long rows get fewer, so that they take about as long as short ones."""
    sample, rng = examples[:: 1 + len(examples) // 500], random.Random(0)
    length = statistics.mean(len(words(cropped(one.text, rng))) or 1 for one in sample)
    epochs = settings.EPOCHS * math.pow(2000 / len(examples), 0.25)
    affordable = _SHORT_ROW * max(settings.EPOCHS * 2000 / len(examples), epochs) / length
    return max(2, min(6, round(min(epochs, affordable))))


def _balanced(examples: Examples) -> list[Example]:
    counts = Counter(example.agent for example in examples if example.is_positive)
    floor = min(settings.SMALL_AGENT, statistics.median(counts.values()))
    repeats = {a: max(1, min(settings.MAX_REPEATS, round(floor / n))) for a, n in counts.items()}
    return [example for example in examples for _ in range(repeats.get(example.agent, 1))]


def _epoch(examples: list[Example], background: Examples, rng: random.Random) -> Batches:
    wanted = max(settings.BATCH, round(settings.BACKGROUND_SHARE * len(examples)))
    mixed = examples + rng.sample(background, min(wanted, len(background)))
    for index, example in enumerate(mixed):
        if example.kind in ("log", "example", "background"):
            text = cropped(example.text, rng)
            if rng.random() < settings.NOISY_SHARE:
                text = normalise(with_noise(text, rng))
            mixed[index] = replace(example, text=with_words_dropped(text, rng))
    return _batches(mixed, rng)


def _batches(mixed: list[Example], rng: random.Random) -> Batches:
    """Bytes follow the number of tokens across scripts better than characters do."""
    rng.shuffle(mixed)
    batches, size = [], settings.BATCH
    for start in range(0, len(mixed), size * _SORTED_RUN):
        run = sorted(mixed[start : start + size * _SORTED_RUN], key=lambda e: len(e.text.encode()))
        batches += [run[first : first + size] for first in range(0, len(run), size)]
    rng.shuffle(batches)
    return batches
