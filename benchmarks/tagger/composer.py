"""Messages and conversations that are built around a request, and whose ask is therefore known."""

import random
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from benchmarks.tagger.templates import Fragment, Role, Side, fill, phrases_in, with_elements_closed
from router_model.text.normalisation import word_spans, words
from training.augment.languages import language_of

# How often each kind is drawn. The first ones are the person's own words, and fit inside the rest.
_SPOKEN = {
    "small_talk_around": 3.0,
    "retraction_before": 4.5,
    "reference_beside": 1.2,
    "story": 2.5,
}
_WRAPPING = {
    "tags_beside": 1.5,
    "tag_around": 2.3,
    "passages_beside": 2.5,
    "mail_trail": 2.0,
    "forwarded": 2.3,
    "paste_beside": 1.2,
    "form": 1.0,
}
IN_A_MESSAGE = _SPOKEN | _WRAPPING
_FOREIGN = {"retraction_before", "tags_beside", "tag_around", "passages_beside", "mail_trail"}
_FOREIGN |= {"client_message", "object_beside"}

_NESTED = 0.25  # of surrounded requests have two kinds of surrounding
_UNSEEN_QUESTION = 0.2  # of later turns come without the assistant's, as with `current_agent`
_ON_TOPIC = 0.45
_IN_ENGLISH = 0.25  # of what a program writes, whatever the person's language
_BY_A_PROGRAM = {"instruction", "notice", "errand", "passage_heading", "quote_header"}
_STOPS = {"en": ["", "", ".", ".", "?", "?", "!"], "zh": ["", "", "。", "。", "？", "，", "，"]}
_FINAL_MARKS = " .?!。？！"
_ENDS_IN_A_MARK = re.compile(r"[.?!,:。？！，：]\s*$")


@dataclass(frozen=True)
class Synthetic:
    """One turn of the user's, with the part that each fragment of it plays."""

    fragments: Sequence[Fragment]
    question: str | None = None  # the assistant's turn before it: empty if unknown
    continues: bool | None = None  # whether it stays with that turn's subject, where that is known

    @property
    def text(self) -> str:
        return "".join(fragment.text for fragment in self.fragments)


class Composer:
    """Distracting text is a real request too, so only its place and frame tell it from the ask."""

    def __init__(self, requests: Sequence[str], side: Side, rng: random.Random) -> None:
        self._side, self._rng = side, rng
        self._requests: Mapping[str, list[str]] = {
            language: [text for text in requests if language_of(text) == language]
            for language in _STOPS
        }

    def surrounded(self, request: str, kind: str | None = None) -> Synthetic:
        """In one of `IN_A_MESSAGE`, or else in one or two drawn at random."""
        fragments, language = [Fragment(request.rstrip(_FINAL_MARKS), "ask")], language_of(request)
        kinds = [kind or self._drawn(IN_A_MESSAGE)]
        if kind is None and self._rng.random() < _NESTED:
            kinds = [self._drawn(_SPOKEN), self._drawn(IN_A_MESSAGE)]
        for layout in kinds:
            fragments = self.filled(layout, language, fragments)
        return Synthetic(fragments)

    def joined(self, requests: Sequence[str]) -> Synthetic:
        """Several requests that are all wanted."""
        language = language_of(requests[0])
        fragments = []
        for request in requests[:-1]:
            joiner = self.phrase("joiner", language)
            if language == "en":
                joiner = f" {joiner} " if joiner[0] not in ",.;?!\n" else f"{joiner} "
            fragments += [Fragment(request.rstrip(_FINAL_MARKS), "ask"), Fragment(joiner, "joiner")]
        return Synthetic([*fragments, Fragment(requests[-1], "ask")])

    def two_requests(self, language: str) -> Synthetic:
        """Written as one message, so that the second may lean on the first."""
        first, joiner, second = self.phrase("two_requests", language).split("¦")
        return Synthetic(
            [Fragment(first, "ask"), Fragment(joiner, "joiner"), Fragment(second, "ask")]
        )

    def work_on_text(self, language: str) -> Synthetic:
        ask = Fragment(self.phrase("work_on_text", language), "ask")
        return Synthetic(self.filled("object_beside", language, [ask]))

    def earlier_subject(self, language: str) -> Synthetic:
        said = Fragment(self.phrase("return", language), "ask")
        return Synthetic([said], self._question("before_new_request", language), continues=False)

    def answer(self, language: str) -> Synthetic:
        """To the assistant's question, mostly in words that belong to some other request."""
        rng = self._rng
        text = self.phrase("reply", language)
        text += "" if _ENDS_IN_A_MARK.search(text) else rng.choice(["", "", _STOPS[language][2]])
        return Synthetic(
            [Fragment(text, "ask")], self._question("assistant_question", language), True
        )

    def follow_up(self, language: str) -> Synthetic:
        said = Fragment(self.phrase("follow_up", language), "ask")
        return Synthetic([said], self._question("before_new_request", language), continues=True)

    def client_note(self, language: str) -> Synthetic:
        question = self._question("before_new_request", language)
        return Synthetic(self.filled("client_message", language), question, continues=True)

    def new_subject(self, request: str) -> Synthetic:
        language = language_of(request)
        fragments = self.filled("new_request", language, [Fragment(request, "ask")])
        return Synthetic(fragments, self._question("before_new_request", language), False)

    def phrase(self, name: str, language: str) -> str:
        return Synthetic(self.filled(name, language)).text

    def filled(self, name: str, language: str, ask: Sequence[Fragment] = ()) -> list[Fragment]:
        rng = self._rng

        def phrases(name: str) -> Sequence[str]:
            in_english = name in _BY_A_PROGRAM and rng.random() < _IN_ENGLISH
            return phrases_in("en" if in_english else language, self._side)[name]

        def slot(make: Callable[[], str]) -> Callable[[], list[Fragment]]:
            return lambda: [Fragment(make())]

        slots = {
            "ask": lambda: ask,
            "other": slot(lambda: self.other(language)),
            "part": slot(lambda: self._part(language)),
            "prose": slot(lambda: self._on_topic("sentence", language)),
            "client_note": slot(lambda: self._on_topic("notice", language)),
            "word": slot(self._word),
            "slug": slot(self._slug),
            "n": slot(lambda: str(rng.randrange(10 ** rng.randint(1, 4)))),
            "stop": slot(lambda: rng.choice(_STOPS[language])),
        }
        fragments = with_elements_closed(fill(name, phrases, slots, rng))
        role: Role = "foreign" if name in _FOREIGN else "own"
        fragments = [Fragment(text, known or role) for text, known in fragments]
        if language == "zh" and rng.random() < 0.85:  # the layouts' spaces are for English
            fragments = [fragment for fragment in fragments if fragment.text != " "]
        if language == "zh" and name == "story" and rng.random() < 0.5:  # one run-on sentence
            fragments = [Fragment(text.replace("。", "，"), known) for text, known in fragments]
        return fragments

    def other(self, language: str) -> str:
        own = self._requests[language]
        text = self._rng.choice(own) if own else self.phrase("any_request", language)
        return text.rstrip(_FINAL_MARKS)

    def _question(self, name: str, language: str) -> str:
        return "" if self._rng.random() < _UNSEEN_QUESTION else self.phrase(name, language)

    def _part(self, language: str) -> str:
        """A few words of a request, and never its beginning, which is what makes it one."""
        text = self.other(language)
        spans = word_spans(text)[1:] or [(0, len(text))]
        shortest, longest = (3, 7) if language == "zh" else (2, 4)
        length = min(self._rng.randint(shortest, longest), len(spans))
        last = len(spans) - length
        first = self._rng.choice([last, last, self._rng.randint(0, last)])
        return text[spans[first][0] : spans[first + length - 1][1]]

    def _on_topic(self, name: str, language: str) -> str:
        """Text around a request is often on the team's subjects, so it gets some of their words."""
        text = self.phrase(name, language)
        while self._rng.random() < _ON_TOPIC and (spans := word_spans(text)):
            start, end = self._rng.choice([spans[0], self._rng.choice(spans)])
            part = self._part(language)
            spans = word_spans(part)[: 3 if language == "zh" else 2] or [(0, 0)]
            text = text[:start] + part[: spans[-1][1]] + text[end:]
        return text

    def _word(self) -> str:
        return self._rng.choice(words(self.other("en")) or ["x"])

    def _slug(self) -> str:
        return self._rng.choice("-_").join(self._word() for _ in range(self._rng.randint(1, 3)))

    def _drawn(self, weights: Mapping[str, float]) -> str:
        return self._rng.choices(list(weights), list(weights.values()))[0]
