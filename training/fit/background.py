"""Texts that are no agent's work, since logs rarely hold any.

Without them the encoder is free to put everything that it has never seen beside some agent.
"""

import random
import string
from collections.abc import Sequence
from dataclasses import dataclass

from router_model.model.arrays import Floats
from training.fit.backbone import Network
from training.fit.examples import FOLLOW_UP, NO_AGENT, Lesson, lesson_of, sample_by_agent
from training.fit.languages import languages_of, shipped_texts

# A shipped text this close to one of the team's own may well be their work, and is left out.
_OFF_TOPIC_NEARNESS = 0.5
_FOLLOW_UP_NEARNESS = 0.7
_COMPARED = 4000
_HELD_OUT = 200
_GIBBERISH = 80


@dataclass(frozen=True)
class Background:
    lessons: list[Lesson]
    held_out: list[str]  # off topic, and never trained on


def background_for(lessons: Sequence[Lesson], network: Network) -> Background:
    """Only in the team's languages, or the model would learn that the other one is off topic."""
    own = [lesson for lesson in lessons if lesson.shows_agent and not lesson.may_follow]
    agents = len({lesson.agent for lesson in own})
    texts = [lesson.text for lesson in sample_by_agent(own, max(3, _COMPARED // agents))]
    languages = languages_of(texts)
    embeddings = network.embed(texts)

    def unlike_own(kind: str, label: int, nearness: float) -> list[Lesson]:
        shipped = [text for language in languages for text in shipped_texts(kind, language)]
        found = [lesson_of(text, label, "background") for text in shipped]
        return _furthest(found, network.embed([at.text for at in found]) @ embeddings.T, nearness)

    chance = random.Random(0)
    off_topic = unlike_own("off_topic", NO_AGENT, _OFF_TOPIC_NEARNESS)
    follow_ups = unlike_own("follow_up", FOLLOW_UP, _FOLLOW_UP_NEARNESS)
    chance.shuffle(off_topic)
    held_out = min(_HELD_OUT, len(off_topic) // 3)
    gibberish = [
        lesson_of(_gibberish(chance, chinese="zh" in languages), NO_AGENT, "background")
        for _ in range(_GIBBERISH)
    ]
    return Background(
        lessons=off_topic[held_out:] + follow_ups + gibberish,
        held_out=[lesson.text for lesson in off_topic[:held_out]],
    )


def _furthest(lessons: list[Lesson], similarity: Floats, nearness: float) -> list[Lesson]:
    """At least a third stay: some encoders find any two texts alike."""
    nearest = similarity.max(axis=1)
    limit = max(nearness, sorted(nearest)[len(nearest) // 3])
    return [lesson for lesson, near in zip(lessons, nearest, strict=True) if near <= limit]


def _gibberish(chance: random.Random, *, chinese: bool) -> str:
    alphabets = [string.ascii_lowercase, "bcdfghjklmnpqrstvwxz0123456789", "asdfghjkl", "?!.,~#*-"]
    if chinese:
        alphabets += ["".join(map(chr, range(0x4E00, 0x9FA6))), "啊呀哈呵嘿呜哇咦啦嘻"]
    alphabet = chance.choice(alphabets)
    if chance.random() < 0.3:
        return chance.choice(alphabet) * chance.randint(3, 9)
    lengths = [chance.randint(2, 7) for _ in range(chance.randint(1, 4))]
    return " ".join("".join(chance.choices(alphabet, k=length)) for length in lengths)
