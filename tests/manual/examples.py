"""The fenced blocks of the manual's pages."""

import re
import shlex
from contextlib import suppress
from dataclasses import dataclass

from markdown_it import MarkdownIt

from tests.support.processes import ROOT

PAGES = [
    str(page.relative_to(ROOT)) for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
]
# Diagrams, and what a command prints.
_NO_EXAMPLES = ("mermaid", "text")


@dataclass(frozen=True)
class Example:
    place: str
    language: str
    code: str


def examples_of(page):
    tokens = MarkdownIt().parse((ROOT / page).read_text("utf-8"))
    return [
        Example(f"{page}, line {token.map[0] + 1}", token.info, token.content)
        for token in tokens
        if token.type == "fence" and token.info not in _NO_EXAMPLES
    ]


@dataclass
class Command:
    line: str
    words: list[str]
    shown: str = ""  # the comment lines below it, which show what it prints


def commands_of(code):
    commands, text = [], ""
    for line in code.splitlines(keepends=True):
        if not text and line.startswith("#"):
            if commands:
                commands[-1].shown += line
            continue
        text += line
        with suppress(ValueError):  # a quotation goes on in the next line
            if not text.endswith("\\\n"):
                words = shlex.split(text.replace("\\\n", ""), comments=True)
                commands += [Command(text, words)] if words else []
                text = ""
    assert not text, f"This never ends: {text}"
    return commands


def shown_fields(comment):
    """Return the `"key": value` pairs of shown JSON, but for numbers, which differ between runs."""
    return re.findall(r'("\w+"): ("[^"]*"|true|false|null)', comment)


def shown_lines(code):
    """A Python example may end with comment lines, which are what it prints."""
    return [line[2:] for line in re.search(r"(?m)(^# .*\n)*\Z", code)[0].splitlines()]
