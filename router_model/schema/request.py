"""A routing request, and what a model reads of it: its turns and the fields of its context."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from router_model.errors import RequestError
from router_model.schema.dialects import translate_request
from router_model.schema.json_body import check_nesting
from router_model.schema.message import (
    IS_USER,
    Message,
    Messages,
    attachments_of,
    ends_without_words,
    speaks,
    text_of,
)
from router_model.text.markup import without_html
from router_model.text.normalisation import is_blank, normalise, well_formed

MAX_TOP_K = 2000
MAX_NAMES = 10_000
_RENDERED_TURNS = 32  # No earlier turn is read or stored, so its HTML is left as it is.

SHORT_WORK = 0.004  # seconds, for one turn of 300 bytes
_WORK_PER_TURN, _MAX_READ_TURNS = 0.001, 8
_WORK_PER_READ_BYTE, _MAX_READ_BYTES = 1e-5, 4096
_SPLIT_FACTOR = 2

# Pairs of a field's dotted path and its value, in the order of the model's fields.
ContextValues = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Turn:
    text: str
    by_user: bool = True
    attachments: tuple[str, ...] = ()  # the names of the files that came with it


def _name_or_none(name: str | None) -> str | None:
    return None if name is None or is_blank(name) else well_formed(name)


_Names = Annotated[list[str], Field(max_length=MAX_NAMES, fail_fast=True)]


class _Lists(BaseModel):
    agents: _Names | None
    exclude: _Names | None


class RouteRequest(BaseModel):
    """What to route: `text`, or a conversation in `messages`, which wins if both are given.

    A request of OpenAI, Anthropic, Gemini, Bedrock, A2A and others is translated to this form.
    """

    model_config = ConfigDict(
        frozen=True,
        json_schema_extra={
            "anyOf": [
                {"required": ["text"], "properties": {"text": {"type": "string"}}},
                {"required": ["messages"], "properties": {"messages": {"type": "array"}}},
            ],
            "examples": [
                {"text": "帮我写个周报"},
                {
                    "messages": [
                        {"role": "user", "content": "Sales by region?"},
                        {"role": "assistant", "content": "North leads with 41%."},
                        {"role": "user", "content": "and last month?"},
                    ],
                    "context": {"task": {"type": "chat"}},
                },
            ],
        },
    )

    text: str | None = None
    messages: Messages | None = None
    context: Annotated[dict[str, Any], AfterValidator(check_nesting)] | None = Field(
        default=None, description="What rules may test, besides text."
    )
    top_k: Annotated[int, Field(ge=1, le=MAX_TOP_K, strict=True)] = 3
    explain: Annotated[bool, Field(strict=True)] = False
    split: Annotated[bool, Field(strict=True, description="Decide each piece as well.")] = False
    session_id: str | None = Field(
        default=None, description="Only recorded. It never changes a decision."
    )
    agents: _Names | None = Field(default=None, description="Choose among these agents only.")
    exclude: _Names | None = Field(default=None, description="Choose none of these agents.")
    threshold: Annotated[float, Field(ge=0, le=1, strict=True)] | None = Field(
        default=None, description="The confidence that the model needs, for this request only."
    )
    current_agent: Annotated[str | None, AfterValidator(_name_or_none)] = Field(
        default=None, description="Who has the conversation now. It stands in for earlier turns."
    )
    options: _Names | None = Field(
        default=None, description="The agents that the assistant's last turn offered, in order."
    )
    user_id: str | None = Field(
        default=None, description="Whose request this is, so that it can be deleted. Only recorded."
    )
    incumbent: Annotated[str | None, AfterValidator(_name_or_none)] = Field(
        default=None, description="The agent that your present router chose. Only recorded."
    )

    @model_validator(mode="before")
    @classmethod
    def _translate(cls, body: Any) -> Any:
        if type(body) is dict and body.keys() <= _OWN_FIELDS:
            return body
        return translate_request(body) if isinstance(body, Mapping) else body

    @model_validator(mode="after")
    def _has_a_subject(self) -> Self:
        if self.text is None and self.messages is None:
            raise ValueError('give "text" or "messages"')
        return self

    @classmethod
    def parse(cls, body: Any) -> Self:
        """Read a decoded body in any dialect. Raises `RequestError` if it is malformed."""
        return validated(cls, body)

    def narrowed(
        self, agents: Sequence[str] | None = None, exclude: Sequence[str] | None = None
    ) -> Self:
        """Add an operator's lists to the request's own. Neither can widen the other."""
        if agents is None and exclude is None:
            return self
        lists = validated(_Lists, {"agents": agents, "exclude": exclude})
        listed = self.agents if lists.agents is None else lists.agents
        if listed and self.agents is not None:
            own = set(self.agents)
            listed = [name for name in listed if name in own]
        excluded = [*dict.fromkeys([*(self.exclude or ()), *(lists.exclude or ())])]
        return self.model_copy(update={"agents": listed, "exclude": excluded or None})

    def turns(self) -> tuple[Turn, ...]:
        if self.messages:
            return turns_of(self.messages)
        return turns_of_text(self.text or "")

    def ends_without_words(self) -> bool:
        """Whether the last turn is only a tool's result or an image, which changes no subject."""
        return ends_without_words(self.messages or ())


_OWN_FIELDS = frozenset(RouteRequest.model_fields) - {"context"}  # which may name the user
_Body = TypeVar("_Body", bound=BaseModel)


def validated(kind: type[_Body], body: Any) -> _Body:
    """The error names the first fault and where it is, but not the value, which may be private."""
    try:
        return kind.model_validate(body)
    except ValidationError as error:
        fault = error.errors(include_input=False, include_url=False)[0]
        place = ".".join(map(str, fault["loc"])) or "request"
        message = fault["msg"].removeprefix("Value error, ")
        raise RequestError(well_formed(f"{place}: {message}")) from None


def request_in(value: Any) -> RouteRequest | None:
    """Read a logged value: a body, a list of messages or one message, with a user's words in it."""
    bodies = [{"messages": value}] if isinstance(value, list) else [value, {"messages": [value]}]
    for body in bodies:
        with suppress(ValidationError):
            if (request := RouteRequest.model_validate(body)).turns():
                return request
    return None


def turns_of_text(text: str) -> tuple[Turn, ...]:
    text = without_html(well_formed(text))
    return () if is_blank(text) else (Turn(text),)


def turns_of(messages: Sequence[Message]) -> tuple[Turn, ...]:
    """Return what the user and the assistant said, up to the user's last words or named file.

    System prompts, tool results and messages with neither are left out.
    """
    turns: list[Turn] = []  # from the last to the first
    for message in reversed(messages):
        by_user = IS_USER.get(message.role.lower())
        if by_user is None or not (by_user or turns):
            continue
        text = well_formed(text_of(message))
        text = without_html(text) if len(turns) < _RENDERED_TURNS else text
        attachments = attachments_of(message) if by_user else ()
        if (has_words := not is_blank(text)) or attachments:
            turns.append(Turn(text if has_words else "", by_user, attachments))
    return tuple(reversed(turns))


def messages_of(turns: Iterable[Turn]) -> list[dict[str, Any]]:
    """Undo `turns_of`: return messages in OpenAI's form, with a part for each file's name."""
    messages = []
    for turn in turns:
        files = [{"type": "file", "file": {"filename": name}} for name in turn.attachments]
        content = [{"type": "text", "text": turn.text}, *files] if files else turn.text
        messages.append({"role": "user" if turn.by_user else "assistant", "content": content})
    return messages


def context_values(context: Mapping[str, Any] | None, fields: Iterable[str]) -> ContextValues:
    """Return each field that has one plain value, folded as texts are."""
    values = ((field, _value_at(context, field)) for field in fields)
    return tuple((field, value) for field, value in values if value)


def _value_at(value: Any, path: str) -> str:
    if isinstance(value, Mapping) and path in value:  # a column's name may hold dots
        value = value[path]
    else:
        for key in path.split("."):
            value = value.get(key) if isinstance(value, Mapping) else None
    text = normalise(str(value)) if isinstance(value, str | int | float) else ""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text)  # a spreadsheet may store 7 as 7.0


def model_work(request: RouteRequest) -> float:
    """Guess the seconds that the model takes, so that short requests need not wait for long."""
    spoken = [message for message in request.messages or () if speaks(message.role)]
    texts = [*map(text_of, spoken[-_MAX_READ_TURNS:])] or [request.text or ""]
    read = sum(len(text[:_MAX_READ_BYTES].encode(errors="replace")) for text in texts)
    work = _WORK_PER_TURN * len(texts) + _WORK_PER_READ_BYTE * min(read, _MAX_READ_BYTES)
    return _SPLIT_FACTOR * work if request.split else work
