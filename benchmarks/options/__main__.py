"""python -m benchmarks.options MODEL, where MODEL was trained on the example workspace."""

import argparse
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from router_model import Router

PICKS = ("by place", "in words")
# How the assistant offers: with `options` or not, and each item's marker, or None for a sentence.
FORMS = {
    "options, list": (True, "{}. "),
    "options, sentence": (True, None),
    "numbered list": (False, "{}. "),
    "bullets": (False, "- "),
}


def chat(*texts: str) -> list[dict[str, str]]:
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


def cases(words: dict[str, Any], chance: random.Random) -> Iterator[tuple[str, str, Any, str]]:
    """Yield the kind of reply, the form of the offer, the request, and the right agent."""
    agents = list(words["wording"])

    def body(form: str, offered: list[str], reply: str) -> dict[str, Any]:
        has_options, marker = FORMS[form]
        items = [words["wording"][agent] for agent in offered]
        if marker:
            lines = (marker.format(number) + item for number, item in enumerate(items, 1))
            offer = words["list"].format(items="\n".join(lines))
        else:
            offer = words["question"].format(items=words["or"].join(items))
        messages = chat(chance.choice(words["opening"]), offer, reply)
        return {"messages": messages, "options": offered if has_options else None}

    for form in FORMS:
        for by_place in (words["by_place"], words["of_two"]):
            for place, replies in enumerate(by_place):
                for reply in replies:
                    offered = chance.sample(agents, len(by_place))
                    yield "by place", form, body(form, offered, reply), offered[place]
        for agent in agents:
            others = [other for other in agents if other != agent]
            for reply in words["in_words"][agent]:
                offered = chance.sample([agent, *chance.sample(others, 2)], 3)
                yield "in words", form, body(form, offered, reply), agent
            for reply in words["moves"][agent]:
                yield "moves on", form, body(form, chance.sample(others, 3), reply), agent
    for steps in words["steps"]:
        for reply in steps["replies"]:
            messages = chat(steps["ask"], steps["answer"], reply)
            yield "stays", "list of steps", {"messages": messages}, steps["agent"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--wordings", choices=("first", "second"), default="second")
    asked = parser.parse_args()
    router = Router.load(asked.model)
    languages = yaml.safe_load(Path(__file__).with_name(f"{asked.wordings}.yaml").read_bytes())
    marks: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for language, words in languages.items():
        for kind, form, request, agent in cases(words, random.Random(0)):
            is_right = router.route(request).agent == agent
            marks[kind, form].append(is_right)
            given = "options" if FORMS.get(form, [False])[0] else "no options"
            for total in (language, given, "all") if kind in PICKS else ():
                marks["total of picks", total].append(is_right)
    print("| reply | offer | cases | right |\n|---|---|---|---|")
    for (kind, form), own in sorted(marks.items()):
        print(f"| {kind} | {form} | {len(own)} | {sum(own) / len(own):.1%} |")


if __name__ == "__main__":
    main()
