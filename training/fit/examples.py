"""Training examples: from rows and capability files, and texts that are no agent's work."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from router_model.agents.capabilities import Capability
from router_model.agents.examples import Example, Examples, Kind, example_of, file_examples
from router_model.model.arrays import Floats
from router_model.model.encoder import MAX_CHARACTERS
from router_model.model.preprocessing import (
    attachment_words,
    in_a_row,
    shingles,
    without_boilerplate,
)
from router_model.model.tagger import Tagger
from router_model.schema.request import Turn
from router_model.text.normalisation import normalise
from training import settings
from training.augment.languages import languages_of, shipped_texts
from training.augment.noise import gibberish, in_pinyin, phrase
from training.data.rows import Row

NO_AGENT = -2  # these two index the last columns of the training head
FOLLOW_UP = -1
UNLABELLED = -3

_SAMPLE = 4000  # of the team's texts, where all would only cost time
_ASIDES = 3 * ["small_talk"] + ["closing"] + 2 * ["hand_off"] + ["retraction"]

OwnTexts = dict[tuple[Turn, ...], str]  # by a row's turns
Embed = Callable[[Sequence[str]], Floats]


@dataclass(frozen=True)
class Background:
    """Without these the encoder is free to put all that it has never seen beside some agent."""

    examples: list[Example]
    held_out: list[str]  # off topic, and never trained on


def own_texts(rows: Sequence[Row], tagger: Tagger) -> OwnTexts:
    """Return what the person wrote in each row's last turn, which is empty for a client's note."""
    own = {}
    for turns in {row.turns for row in rows}:
        turn = in_a_row(turns)
        views = tagger.tag(turn.text, None, attachment_words(turn)).views
        own[turns] = views[0].text if views else ""
    return own


def boilerplate_of(rows: Sequence[Row], own: OwnTexts) -> frozenset[int]:
    """Find the runs of words that rows of several agents share, as a preamble or a form's text."""
    distinct = sorted({(own[row.turns], row.agent, row.context_values) for row in rows})
    agents: defaultdict[tuple[int, object], list[str]] = defaultdict(list)
    for text, agent, context in distinct[:: 1 + len(distinct) // _SAMPLE]:
        for key in {key for key, _, _ in shingles(normalise(text))}:
            agents[key, context].append(agent)
    return frozenset(
        key
        for (key, _), found in agents.items()
        if len(found) >= settings.BOILERPLATE_ROWS
        and max(Counter(found).values()) < 2 / 3 * len(found)
    )


def examples_of(
    rows: Sequence[Row],
    own: OwnTexts,
    boilerplate: Collection[int],
    capabilities: Sequence[Capability],
    names: Sequence[str],
    kind: Kind = "log",
) -> list[Example]:
    """The result is sorted and distinct, so neither row order nor repeats affect training."""
    index = {name: index for index, name in enumerate(names)}
    examples = {
        Example(
            without_boilerplate(normalise(text), boilerplate),
            index.get(row.agent, NO_AGENT),
            kind,
            may_follow=not all(turn.by_user for turn in row.turns) if same is None else same,
            original=text[:MAX_CHARACTERS],
            from_feedback=row.feedback_at is not None,
            context=row.context_values,
        )
        for row, same in zip(rows, _same_agent_as_before(rows), strict=True)
        if (text := own[row.turns])
    }
    requests = Counter(example.agent for example in examples)
    files = {capability.name: capability for capability in capabilities}
    for agent, name in enumerate(names):
        examples.update(file_examples(files.get(name, Capability(name)), agent, requests[agent]))
    distinct = {(e.text, e.agent, e.kind, e.may_follow, e.context): e for e in sorted(examples)}
    return list(distinct.values())


def _same_agent_as_before(rows: Sequence[Row]) -> list[bool | None]:
    """Tell of each row whether its agent also had the turn before. None: the logs do not say."""
    labels = {(row.session_id, row.text): row.agent for row in rows if row.session_id}

    def is_same(row: Row) -> bool | None:
        asked = [turn.text for turn in row.turns[:-1] if turn.by_user]
        before = row.current_agent or (labels.get((row.session_id, asked[-1])) if asked else None)
        return None if before is None else before == row.agent

    return list(map(is_same, rows))


def sample_by_agent(examples: Examples, limit: int) -> list[Example]:
    """Take at most `limit` for each agent, the same each time: files first, then feedback."""
    shuffled = random.Random(0).sample(examples, len(examples))
    taken: Counter[int] = Counter()
    sample = []
    shuffled.sort(key=lambda one: (one.kind in ("log", "excerpt"), not one.from_feedback))
    for example in shuffled:
        taken[example.agent] += 1
        if taken[example.agent] <= limit:
            sample.append(example)
    return sorted(sample, key=lambda example: example.agent)


def background_for(examples: Examples, embed: Embed) -> Background:
    """Use only the team's languages, or the model would learn that another one is off topic."""
    own = [example for example in examples if example.is_positive and not example.may_follow]
    agents = len({example.agent for example in own})
    texts = [example.text for example in sample_by_agent(own, max(3, _SAMPLE // agents))]
    languages, embeddings, rng = languages_of(texts), embed(texts), random.Random(0)

    def unlike_own(kind: str, label: int, candidates: Sequence[str] = ()) -> list[Example]:
        """At least a third stay: some encoders find any two texts alike."""
        candidates = candidates or [text for one in languages for text in shipped_texts(kind, one)]
        found = [example_of(text, label, "background") for text in dict.fromkeys(candidates)]
        nearest = (embed([example.text for example in found]) @ embeddings.T).max(axis=1)
        limit = max(settings.BACKGROUND_SIMILARITY[kind], np.quantile(nearest, 1 / 3))
        return [example for example, near in zip(found, nearest, strict=True) if near <= limit]

    asides = [phrase(name, language, rng) for language in languages for name in _ASIDES * 20]
    follow_ups = unlike_own("follow_up", FOLLOW_UP) + unlike_own("aside", FOLLOW_UP, asides)
    rng.shuffle(off_topic := unlike_own("off_topic", NO_AGENT))
    held_out = min(200, len(off_topic) // 3)
    noise = [gibberish(rng, chinese="zh" in languages) for _ in range(80)]
    if "zh" in languages:  # The encoders cannot read pinyin, and take it for some other language.
        noise += map(in_pinyin, rng.sample(shipped_texts("off_topic", "zh"), 20))
    unreadable = [example_of(text, NO_AGENT, "background") for text in noise]
    kept_out = [example.text for example in off_topic[:held_out]]
    return Background(off_topic[held_out:] + follow_ups + unreadable, kept_out)
