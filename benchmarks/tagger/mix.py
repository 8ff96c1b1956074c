"""The mix of turns that the tagger learns from."""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace

from benchmarks.tagger.composer import Composer, Synthetic
from benchmarks.tagger.templates import Fragment


def synthetic_turns(rng: random.Random) -> Iterator[Synthetic]:
    """Without end."""
    composer = Composer([], "training", rng)

    def request(language: str) -> str:
        return composer.phrase("long_request" if rng.random() < 0.12 else "any_request", language)

    def told(language: str) -> str:
        """Circumstances belong to the request, however much they resemble small talk."""
        if rng.random() < 0.85:
            return request(language)
        fragments = composer.filled("with_situation", language, [Fragment(request(language))])
        return Synthetic(fragments).text

    def bare(language: str) -> Synthetic:
        return Synthetic([Fragment(told(language), "ask")])

    def stated(language: str) -> Synthetic:
        """A problem or a subject that is only named is a request too."""
        name = rng.choice(["situation", "part"])
        return Synthetic([Fragment(composer.phrase(name, language), "ask")])

    def surrounded(language: str) -> Synthetic:
        turn = composer.surrounded(told(language))
        if rng.random() < 0.1:
            question = composer.phrase("before_new_request", language)
            return replace(turn, question=question, continues=False)
        return turn

    def joined(language: str) -> Synthetic:
        return composer.joined([request(language) for _ in range(rng.choice([2, 2, 2, 3]))])

    kinds: dict[Callable[[str], Synthetic], float] = {
        surrounded: 48,
        bare: 12,
        stated: 4,
        joined: 6,
        composer.two_requests: 2,
        composer.work_on_text: 5,
        composer.earlier_subject: 1.5,
        composer.follow_up: 3,
        composer.answer: 20,
        composer.client_note: 5,
        lambda language: composer.new_subject(request(language)): 18,
        lambda language: Synthetic(composer.filled("no_request", language)): 5,
    }
    while True:
        yield rng.choices(list(kinds), list(kinds.values()))[0](rng.choice(["en", "zh"]))
