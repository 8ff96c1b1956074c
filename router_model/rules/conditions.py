"""The tests that a rule can make, and how they combine."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import re2

from router_model.text.normalisation import UNSPACED, fold_the_rest, fold_width, normalise
from router_model.text.skimming import without_client_elements

ASK, REASON = "$ask", "$reason"


@dataclass(frozen=True)
class _Value:
    written: str  # only its width is folded, so a regex still sees line breaks
    normalised: str


@dataclass
class Facts:
    """What rules may look at. Each field is looked up and folded once a request."""

    text: str
    context: Mapping[str, Any]
    ask: str | None = None  # Where no model found it: the text outside known clients' elements.
    reason: str | None = None  # the model's: "confident", or why it does not decide
    _seen: dict[str, list[_Value]] = field(default_factory=dict, init=False)

    def values(self, path: str) -> list[_Value]:
        if path not in self._seen:
            found = map(fold_width, self._texts(path))
            self._seen[path] = [_Value(text, fold_the_rest(text)) for text in found]
        return self._seen[path]

    def _texts(self, path: str) -> Iterable[str]:
        if path == REASON:
            return [] if self.reason is None else [self.reason]
        if path == ASK:
            return [without_client_elements(self.text) if self.ask is None else self.ask]
        return [self.text] if path == "text" else _lookup(self.context, path)


def _lookup(context: Mapping[str, Any], path: str) -> Iterator[str]:
    """Return every scalar at a dotted path. A list on the way stands for any of its entries."""
    pending: list[tuple[Any, str]] = [(context, path)]
    while pending:
        value, rest = pending.pop()
        head, _, tail = rest.partition(".")
        if isinstance(value, list | tuple):
            if head.isdecimal():
                pending.extend((item, tail) for item in value[int(head) : int(head) + 1])
            else:
                pending.extend((item, rest) for item in value)
        elif isinstance(value, Mapping):
            if rest in value:
                pending.append((value[rest], ""))
            elif rest and head in value:
                pending.append((value[head], tail))
        elif not rest and value is not None:
            yield str(value)


Condition = Callable[[Facts], bool]
_Check = Callable[[_Value], bool]


def _compile(pattern: str) -> Any:
    options = re2.Options()
    options.case_sensitive = False
    options.log_errors = False
    options.never_capture = True
    options.max_mem = 64 << 20
    return re2.compile(pattern, options)


def _equals(wanted: Sequence[str]) -> _Check:
    accepted = {normalise(text) for text in wanted}
    return lambda value: value.normalised in accepted


# Punctuation and emoji. The marks of "C#" and "C++" are part of the word.
_END_MARKS = r"(?:[^\PP#]|[\p{So}\p{Sk}\p{Cf}\s~])*"


def _equals_between_marks(wanted: Sequence[str]) -> _Check:
    texts = (text.rstrip(".!?。") or text for text in map(normalise, wanted))
    pattern = _compile(f"{_END_MARKS}(?:{'|'.join(map(re2.escape, texts))}){_END_MARKS}")
    return lambda value: pattern.fullmatch(value.normalised.encode()) is not None


def _contains(wanted: Sequence[str]) -> _Check:
    needles = [normalise(text) for text in wanted]
    return lambda value: any(needle in value.normalised for needle in needles)


# Korean has spaces, but its particles attach to the word before them.
_EDGELESS = f"[{UNSPACED}\uac00-\ud7af]"
_EDGE = f"(?:^|$|[^\\pL\\pN\\pM_]|{_EDGELESS})"
_IS_EDGELESS = _compile(_EDGELESS)


def _word(wanted: Sequence[str]) -> _Check:
    # Grouped by the edges they need: an edge is a large class, too large to repeat for each word.
    groups: dict[tuple[str, str], list[str]] = {}
    for word in filter(None, map(normalise, wanted)):
        before, after = ("" if _IS_EDGELESS.match(end) else _EDGE for end in (word[0], word[-1]))
        groups.setdefault((before, after), []).append(re2.escape(word))
    pattern = _compile(
        "|".join(f"{start}(?:{'|'.join(words)}){end}" for (start, end), words in groups.items())
    )
    return lambda value: pattern.search(value.normalised.encode()) is not None


def _regex(wanted: Sequence[str]) -> _Check:
    # A full-width bracket folds to a plain one, which must stay a literal.
    patterns = [
        _compile("".join(c if fold_width(c) == c else re2.escape(fold_width(c)) for c in pattern))
        for pattern in wanted
    ]
    return lambda value: any(
        one.search(text.encode()) for one in patterns for text in (value.written, value.normalised)
    )


TESTS: dict[str, Callable[[Sequence[str]], _Check]] = {
    "equals": _equals,
    "contains": _contains,
    "word": _word,
    "regex": _regex,
}


def field_test(path: str, test: str, wanted: Sequence[str]) -> Condition:
    try:
        check = (_equals_between_marks if (path, test) == (ASK, "equals") else TESTS[test])(wanted)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise ValueError(
            f"not a valid regex ({cause}). The syntax is RE2's: no look-around or back-references."
        ) from error
    return lambda facts: any(map(check, facts.values(path)))
