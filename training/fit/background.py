"""Texts that are no agent's work, since logs rarely hold any.

Without them the encoder is free to put everything that it has never seen beside some agent.
"""

import random
import string
from dataclasses import dataclass

from router_model.agents.examples import Example, Examples, example_of
from router_model.model.arrays import Floats
from training.augment.composer import Composer
from training.augment.languages import languages_of, shipped_texts
from training.augment.noise import in_pinyin
from training.fit.backbone import Backbone
from training.fit.examples import FOLLOW_UP, NO_AGENT, sample_by_agent

# A shipped text this close to one of the team's own may well be their work, and is left out.
_OFF_TOPIC_SIMILARITY = 0.5
_FOLLOW_UP_SIMILARITY = 0.7
_ASIDE_SIMILARITY = 0.6
_COMPARED = 4000
_HELD_OUT = 200
_GIBBERISH = 80
_PINYIN = 20
_ASIDES = 140  # for each language


@dataclass(frozen=True)
class Background:
    examples: list[Example]
    held_out: list[str]  # off topic, and never trained on


def background_for(examples: Examples, backbone: Backbone) -> Background:
    """Use only the team's languages, or the model would learn that another one is off topic."""
    own = [example for example in examples if example.is_positive and not example.may_follow]
    agents = len({example.agent for example in own})
    texts = [example.text for example in sample_by_agent(own, max(3, _COMPARED // agents))]
    languages = languages_of(texts)
    embeddings = backbone.embed(texts)

    def shipped(kind: str) -> list[str]:
        return [text for language in languages for text in shipped_texts(kind, language)]

    def unlike_own(candidates: list[str], label: int, ceiling: float) -> list[Example]:
        found = [example_of(text, label, "background") for text in dict.fromkeys(candidates)]
        similarity = backbone.embed([example.text for example in found]) @ embeddings.T
        return _furthest(found, similarity, ceiling)

    rng = random.Random(0)
    composer = Composer(texts, "training", random.Random(0))
    asides = [composer.phrase("aside", language) for language in languages * _ASIDES]
    off_topic = unlike_own(shipped("off_topic"), NO_AGENT, _OFF_TOPIC_SIMILARITY)
    follow_ups = unlike_own(shipped("follow_up"), FOLLOW_UP, _FOLLOW_UP_SIMILARITY)
    follow_ups += unlike_own(asides, FOLLOW_UP, _ASIDE_SIMILARITY)
    rng.shuffle(off_topic)
    held_out = min(_HELD_OUT, len(off_topic) // 3)
    noise = [_gibberish(rng, chinese="zh" in languages) for _ in range(_GIBBERISH)]
    if "zh" in languages:  # The encoders cannot read pinyin, and take it for some other language.
        noise += map(in_pinyin, rng.sample(shipped_texts("off_topic", "zh"), _PINYIN))
    gibberish = [example_of(text, NO_AGENT, "background") for text in noise]
    texts = [example.text for example in off_topic[:held_out]]
    return Background(off_topic[held_out:] + follow_ups + gibberish, held_out=texts)


def _furthest(examples: list[Example], similarity: Floats, ceiling: float) -> list[Example]:
    """At least a third stay: some encoders find any two texts alike."""
    nearest = similarity.max(axis=1)
    limit = max(ceiling, sorted(nearest)[len(nearest) // 3])
    return [example for example, near in zip(examples, nearest, strict=True) if near <= limit]


def _gibberish(rng: random.Random, *, chinese: bool) -> str:
    alphabets = [string.ascii_lowercase, "bcdfghjklmnpqrstvwxz0123456789", "asdfghjkl", "?!.,~#*-"]
    if chinese:
        alphabets += ["".join(map(chr, range(0x4E00, 0x9FA6))), "啊呀哈呵嘿呜哇咦啦嘻"]
    alphabet = rng.choice(alphabets)
    if rng.random() < 0.3:
        return rng.choice(alphabet) * rng.randint(3, 9)
    lengths = [rng.randint(2, 7) for _ in range(rng.randint(1, 4))]
    return " ".join("".join(rng.choices(alphabet, k=length)) for length in lengths)
