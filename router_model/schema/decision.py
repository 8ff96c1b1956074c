"""The answer to a request."""

import os
from dataclasses import dataclass
from typing import Any, Literal

from pydantic_core import to_jsonable_python

Source = Literal["model", "rule", "llm", "default", "none"]
Reason = Literal[
    "confident",
    "pinned",
    "low_confidence",
    "ambiguous",
    "out_of_scope",
    "agent_unavailable",
    "no_text",
    "router_unavailable",
]


@dataclass(frozen=True)
class Candidate:
    agent: str
    confidence: float


@dataclass(frozen=True)
class Verdict:
    """Who takes a request, and on what grounds."""

    agent: str | None
    source: Source
    reason: Reason
    confidence: float
    threshold: float
    candidates: tuple[Candidate, ...]
    rule: str | None


@dataclass(frozen=True)
class Part(Verdict):
    """One piece of a request, with its own decision."""

    text: str


@dataclass(frozen=True)
class Neighbour:
    """A training example near the request. A logged request's `text` is null unless revealed."""

    agent: str
    similarity: float
    origin: Literal["log", "capability_file"]
    text: str | None


@dataclass(frozen=True)
class WordEffect:
    """How far the first candidate's score falls without this word."""

    word: str
    weight: float


@dataclass(frozen=True)
class RuleTrial:
    rule: str
    agent: str
    pinned: bool
    matched: bool


@dataclass(frozen=True)
class ContextEffect:
    """The fields of the context that the model read, and its first candidate without them."""

    fields: dict[str, str]
    agent: str
    confidence: float


@dataclass(frozen=True)
class Explanation:
    why: str
    nearest: tuple[Neighbour, ...]
    words: tuple[WordEffect, ...]
    rules: tuple[RuleTrial, ...]
    ask: str = ""  # the words that were taken as the request, a line for each stretch of them
    context: ContextEffect | None = None  # null if the model read no field


@dataclass(frozen=True)
class Decision(Verdict):
    """The answer of `POST /route`, as a typed object."""

    parts: tuple[Part, ...] | None
    explanation: Explanation | None
    model_version: str | None
    decision_id: str
    trace_id: str

    @classmethod
    def of(
        cls,
        verdict: Verdict,
        *,
        parts: tuple[Part, ...] | None = None,
        explanation: Explanation | None = None,
        model_version: str | None = None,
        trace_id: str | None = None,
    ) -> "Decision":
        return cls(
            **vars(verdict),
            parts=parts,
            explanation=explanation,
            model_version=model_version,
            decision_id=f"d-{os.urandom(8).hex()}",
            trace_id=trace_id or new_trace_id(),
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the same fields as JSON's own types."""
        return dict(to_jsonable_python(self))


def new_trace_id() -> str:
    return f"tr-{os.urandom(16).hex()}"
