"""The model-written wordings of one language and split, and the slots that they leave open.

A wording is a text, or a list of turns that starts with the user's. A turn may be a list of parts.

| slot | filled with |
|---|---|
| `$ask` | the row under test; `$first_half` and `$second_half` are its halves |
| `$other`, `$other2` | rows of other agents |
| `$words` | the last few words of such a row; `$slug` and `$stem` join them with `-` and `_` |
| `$passage` to `$passage3` | declarative sentences on other agents' subjects |
| `$paste` | a long log |
| `$number` | four digits |
"""

from collections.abc import Mapping
from pathlib import Path
from string import Template
from typing import Any

import yaml
from pydantic import BaseModel

Wording = str | list[str | list[str]]
Body = dict[str, Any]  # of `POST /route`


class Passage(BaseModel):
    about: list[str]  # agents whose own rows it would not distract from
    text: str


class Wordings(BaseModel):
    language: str
    kinds: dict[str, list[Wording]]
    passages: list[Passage]
    paste_lines: list[str]
    replies: list[str]  # the assistant's, in a long conversation
    full_stop: str
    homophones: str = ""  # pairs of characters, with spaces between the pairs


def load_wordings(language: str, split: str) -> Wordings:
    file = Path(__file__).parent / "wordings" / split / f"{language}.yaml"
    return Wordings(language=language, **yaml.safe_load(file.read_bytes()))


def body_of(wording: Wording, slots: Mapping[str, str]) -> Body:
    if isinstance(wording, str):
        return {"text": Template(wording).substitute(slots)}
    return {
        "messages": [
            {"role": "assistant" if index % 2 else "user", "content": _content(turn, slots)}
            for index, turn in enumerate(wording)
        ]
    }


def _content(turn: str | list[str], slots: Mapping[str, str]) -> str | list[dict[str, str]]:
    if isinstance(turn, str):
        return Template(turn).substitute(slots)
    return [{"type": "text", "text": Template(part).substitute(slots)} for part in turn]
