"""The mix of messages that the tagger learns from."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from router_model.agents.examples import Examples
from router_model.model.model import question_before
from training.augment.composer import Composer, Scene
from training.augment.languages import language_of
from training.augment.templates import Piece
from training.data.rows import Row
from training.fit.examples import stays_with_agent

_OWN_SHARE = 0.7  # of the asks. The rest are on other subjects, so that no subject marks an ask.
_MAX_BARE = 300  # characters
_HALF_TRUST = 100  # requests; with fewer, the team's own are drawn less often
_SECOND_LANGUAGE = 0.15  # of the scenes, where the encoder reads a language that the logs lack


@dataclass(frozen=True)
class Sources:
    requests: Sequence[str]  # the team's own, bare
    turns: Sequence[Scene]  # from its logged conversations
    languages: Sequence[str]  # that the encoder can read


def is_bare(text: str) -> bool:
    """Tell whether a logged text can be taken as all ask."""
    return len(text) <= _MAX_BARE and "\n" not in text.strip() and "</" not in text


def sources_of(rows: Sequence[Row], described: Examples, languages: Sequence[str]) -> Sources:
    """Sorted, so that the order of the rows does not matter."""
    requests = {example.original for example in described if example.kind == "example"}
    turns = set()
    for row, stays in zip(rows, stays_with_agent(rows), strict=True):
        if not is_bare(row.text):
            continue
        if len(row.turns) == 1 or stays is False:
            requests.add(row.text)
        if len(row.turns) > 1:
            turns.add((row.text, question_before(row.turns, len(row.turns) - 1), stays))
    scenes = [
        Scene([Piece(text, "ask")], question, stays)
        for text, question, stays in sorted(turns, key=str)
    ]
    return Sources(sorted(requests), scenes, languages)


def scenes_from(sources: Sources, rng: random.Random) -> Iterator[Scene]:
    """Without end."""
    composer = Composer(sources.requests, "training", rng)
    own = {
        language: [text for text in sources.requests if language_of(text) == language]
        for language in sources.languages
    }
    weights = [
        max(len(own[language]), _SECOND_LANGUAGE * len(sources.requests)) + 1 for language in own
    ]

    def request(language: str) -> str:
        count = len(own[language])
        if rng.random() < _OWN_SHARE * count / (count + _HALF_TRUST):
            return rng.choice(own[language])
        return composer.phrase("long_request" if rng.random() < 0.12 else "any_request", language)

    def told(language: str) -> str:
        """Circumstances belong to the request, however much they resemble small talk."""
        if rng.random() < 0.85:
            return request(language)
        return Scene(composer.filled("with_situation", language, [Piece(request(language))])).text

    def bare(language: str) -> Scene:
        return Scene([Piece(told(language), "ask")])

    def logged_turn(language: str) -> Scene:
        return rng.choice(sources.turns) if sources.turns else bare(language)

    def surrounded(language: str) -> Scene:
        scene = composer.surrounded(told(language))
        if rng.random() < 0.1:
            question = composer.phrase("before_new_request", language)
            return replace(scene, question=question, continues=False)
        return scene

    def joined(language: str) -> Scene:
        return composer.joined([request(language) for _ in range(rng.choice([2, 2, 2, 3]))])

    kinds: dict[Callable[[str], Scene], float] = {
        surrounded: 44,
        bare: 12,
        logged_turn: 10 if sources.turns else 0,
        joined: 6,
        composer.two_requests: 2,
        composer.follow_up: 3,
        composer.answer: 20,
        composer.client_note: 5,
        lambda language: composer.new_subject(request(language)): 18,
        lambda language: Scene(composer.filled("no_request", language)): 4,
    }
    while True:
        [language] = rng.choices(sources.languages, weights)
        yield rng.choices(list(kinds), list(kinds.values()))[0](language)
