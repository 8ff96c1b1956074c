"""Reading `cases.yaml`, and judging a router's answer to each case."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from router_model import Router

CASES = Path(__file__).with_name("cases.yaml")


class Answered(NamedTuple):
    kind: str
    request: object
    expected: object
    found: object
    confidence: float

    @property
    def is_right(self) -> bool:
        return self.found == self.expected or (self.expected, self.found) == (
            "refused",
            "ambiguous",
        )


def answers(router: Router, file: Path = CASES) -> Iterator[Answered]:
    for kind, cases in yaml.safe_load(file.read_bytes()).items():
        for request, expected in cases:
            turns = request if isinstance(request, list) else [request]
            decision = router.route(messages=list(map(_message, turns)), split=True)
            found: object = "ambiguous" if decision.reason == "ambiguous" else "refused"
            if isinstance(expected, list):
                found = [_short(part.agent) for part in decision.parts or ()]
            elif decision.source == "model":
                found = _short(decision.agent)
            yield Answered(kind, request, expected, found, decision.confidence)


def _message(turn: str) -> dict[str, Any]:
    if turn.startswith("A: "):
        return {"role": "assistant", "content": turn.removeprefix("A: ")}
    text, _, name = turn.partition(" @ ")
    parts = [{"type": "text", "text": text}, {"type": "file", "file": {"filename": name}}]
    return {"role": "user", "content": parts if name else text}


def _short(agent: str | None) -> str:
    return (agent or "").removesuffix("_agent")
