"""Which lessons each step of fine-tuning sees."""

import math
import random
import statistics
from collections import Counter
from collections.abc import Sequence

from training.fit.examples import Lesson

BATCH = 32

_MIN_STEPS = 30
_BACKGROUND_SHARE = 0.15  # of an epoch, with a floor for small logs
_MIN_BACKGROUND = 32
_SMALL_AGENT = 40  # lessons; one with fewer than this and than the median agent is repeated
_MAX_REPEATS = 8
_STUDENT_BATCH = 64
_SORTED_RUN = 16  # batches whose lessons are sorted by length together, to save padding


def first_batches(
    lessons: Sequence[Lesson], background: Sequence[Lesson], chance: random.Random
) -> list[list[Lesson]]:
    """For a pretrained encoder."""
    balanced = _balanced(lessons)
    batches: list[list[Lesson]] = []
    for _ in range(_epochs(len(balanced))):
        batches += _epoch(balanced, background, chance)
    while len(batches) < _MIN_STEPS:
        batches += _epoch(balanced, background, chance)
    return batches


def further_batches(
    lessons: Sequence[Lesson],
    known: Sequence[Lesson],
    background: Sequence[Lesson],
    chance: random.Random,
) -> list[list[Lesson]]:
    """For an encoder that has learned `known`. Each new lesson comes with an old one."""
    new = sorted(set(lessons) - set(known))
    old = _balanced(known)
    batches: list[list[Lesson]] = []
    for _ in range(_epochs(len(old))):
        batches += _epoch(new + chance.sample(old, min(len(new), len(old))), background, chance)
    return batches


def student_batches(
    lessons: Sequence[Lesson], background: Sequence[Lesson], chance: random.Random
) -> list[list[Lesson]]:
    """For a student. It starts from nothing, so it needs more epochs and more off-topic text."""
    twice = [*background, *background]
    batches: list[list[Lesson]] = []
    for _ in range(2 * _epochs(len(lessons) + 1)):
        mixed = [*lessons, *chance.sample(twice, min(len(lessons) // 2, len(twice)))]
        batches += _batches(mixed, _STUDENT_BATCH, chance)
    return batches


def _epochs(lessons: int) -> int:
    """5 for 2,000 lessons, 3 for 15,000 and 2 for 100,000."""
    return max(2, min(6, round(5 * math.pow(2000 / lessons, 0.25))))


def _balanced(lessons: Sequence[Lesson]) -> list[Lesson]:
    counts = Counter(lesson.agent for lesson in lessons if lesson.shows_agent)
    floor = min(_SMALL_AGENT, statistics.median(counts.values()))
    repeats = {agent: max(1, min(_MAX_REPEATS, round(floor / n))) for agent, n in counts.items()}
    return [lesson for lesson in lessons for _ in range(repeats.get(lesson.agent, 1))]


def _epoch(
    lessons: list[Lesson], background: Sequence[Lesson], chance: random.Random
) -> list[list[Lesson]]:
    wanted = max(_MIN_BACKGROUND, round(_BACKGROUND_SHARE * len(lessons)))
    mixed = lessons + chance.sample(background, min(wanted, len(background)))
    return _batches(mixed, BATCH, chance)


def _batches(mixed: list[Lesson], size: int, chance: random.Random) -> list[list[Lesson]]:
    chance.shuffle(mixed)
    batches = []
    for start in range(0, len(mixed), size * _SORTED_RUN):
        run = sorted(mixed[start : start + size * _SORTED_RUN], key=_size)
        batches += [run[at : at + size] for at in range(0, len(run), size)]
    chance.shuffle(batches)
    return batches


def _size(lesson: Lesson) -> int:
    """Bytes follow the number of tokens across scripts better than characters do."""
    return len(lesson.text.encode())
