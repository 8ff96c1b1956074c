"""What is taken from a language model's reply."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from router_model.errors import RequestError
from router_model.schema.json_body import decode_json
from router_model.text.normalisation import normalise

_MAX_PROSE = 2000  # characters in which a name is looked for
_TAGS = r"(?:think|thinking|thought|reasoning|analysis|seed:think)"
# Some templates write the opening tag themselves, so the reply holds only the closing one.
_REASONING_END = re.compile(rf"</{_TAGS}>|\[/THINK\]|◁/think▷|final<\|message\|>", re.I)
_REASONING_START = re.compile(rf"<{_TAGS}>|\[THINK\]|◁think▷|<\|channel\|>", re.I)
_WRAPPING = re.compile(r"```[a-z]*\n|```|</?(?:answer|agent|label|name)>|<\|\w{1,20}\|>")
_MARKS = " \"'`*“”‘’「」『』《》【】[]().。!！"
_ANSWER_KEYS = ("agent", "name", "label", "answer", "agent_name")
_NEGATION = re.compile(
    r"\b(?:no|not|never|neither|cannot|unable|sorry|than|instead)\b|n['’]t\b|[不没无非抱]"
)
_WORD = "0-9A-Za-z_"
# A name within prose counts only where nothing runs on from it, as in: I would say "hr".
_SET_OFF = re.compile(r"""[ \t]*(?:$|\n|["'`*”’」』》】\]),;。，；!！(（]|[.:](?!\w))| [-–—] """)


def without_reasoning(reply: str) -> str:
    """Reasoning names every agent that it weighs. If it never ends, there is no answer."""
    answer = _REASONING_END.split(reply)[-1]
    return _WRAPPING.sub("", _REASONING_START.split(answer)[0]).strip()


def decoded(reply: str) -> Any:
    with suppress(RequestError):
        return decode_json(reply)


class Names:
    """Finds the one agent that a reply names."""

    def __init__(self, allowed: Sequence[str]) -> None:
        self._exact = set(allowed)
        self._folded: dict[str, set[str]] = {}
        for name in allowed:
            self._folded.setdefault(_fold(name), set()).add(name)
        # The longest first, so that 差旅报销 is not read as 报销.
        names = "|".join(map(re.escape, sorted(allowed, key=len, reverse=True)))
        self._mention = re.compile(rf"(?<![{_WORD}/-])(?:{names})(?![{_WORD}])", re.I)

    def in_reply(self, reply: str, request: str) -> str | None:
        if isinstance(fields := decoded(reply), dict):
            given = next((fields[key] for key in _ANSWER_KEYS if key in fields), None)
            # A small model may hand back the JSON that it was given.
            return None if "request" in fields else self._whole(str(given))
        if agent := self._whole(reply):
            return agent
        lines = reply.splitlines() or [""]
        # A name on a line of its own is the answer, whichever others the explanation names.
        alone = {self._whole(re.split("[:：]", line)[-1]) for line in (lines[0], lines[-1])}
        found = alone - {None} or self._in_prose(reply)
        if len(found) != 1 or self._is_echo(request, found):
            return None
        return found.pop()

    def _whole(self, text: str) -> str | None:
        for name in (text.strip(), text.strip(_MARKS)):
            if name in self._exact:
                return name
        agents = self._folded.get(_fold(text), set())
        return min(agents) if len(agents) == 1 else None

    def _in_prose(self, reply: str) -> set[str | None]:
        if len(reply) > _MAX_PROSE or _NEGATION.search(self._mention.sub(" ", reply).lower()):
            return set()
        mentions = list(self._mention.finditer(reply))
        if not any(_SET_OFF.match(reply, mention.end()) for mention in mentions):
            return set()
        return {self._whole(mention[0]) for mention in mentions}

    def _is_echo(self, request: str, found: set[str | None]) -> bool:
        """A name that the request holds may only be quoted, so then nothing but it will do."""
        return any(self._whole(name) in found for name in self._mention.findall(request))


def _fold(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", normalise(name).replace("\\_", "_").strip(_MARKS))
