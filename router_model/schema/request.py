"""A routing request, and the turns of conversation that it holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from router_model.errors import RequestError
from router_model.schema.message import IS_USER, Message, text_of
from router_model.text.normalisation import is_blank, well_formed

MAX_TOP_K = 2000
MAX_MESSAGES = 10_000


@dataclass(frozen=True)
class Turn:
    text: str
    by_user: bool = True


def _name_or_none(name: str | None) -> str | None:
    return None if name is None or is_blank(name) else well_formed(name)


class RouteRequest(BaseModel):
    """What to route: `text`, or a conversation in `messages`, which wins if both are given."""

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
    messages: Annotated[list[Message], Field(max_length=MAX_MESSAGES, fail_fast=True)] | None = None
    context: dict[str, Any] | None = Field(
        default=None, description="What rules may test, besides text."
    )
    top_k: Annotated[int, Field(ge=1, le=MAX_TOP_K, strict=True)] = 3
    explain: Annotated[bool, Field(strict=True)] = False
    split: Annotated[bool, Field(strict=True, description="Decide each piece as well.")] = False
    session_id: str | None = Field(
        default=None, description="Only recorded. It never changes a decision."
    )
    agents: list[str] | None = Field(default=None, description="Choose among these agents only.")
    current_agent: Annotated[str | None, AfterValidator(_name_or_none)] = Field(
        default=None, description="Who has the conversation now. It stands in for earlier turns."
    )

    @model_validator(mode="after")
    def _has_a_subject(self) -> Self:
        if self.text is None and self.messages is None:
            raise ValueError('give "text" or "messages"')
        return self

    @classmethod
    def parse(cls, body: Any) -> Self:
        """Check a decoded JSON body. Raises `RequestError` if it is malformed."""
        return validated(cls, body)

    def turns(self) -> tuple[Turn, ...]:
        if self.messages:
            return turns_of(self.messages)
        return turns_of_text(self.text or "")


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


def turns_of_text(text: str) -> tuple[Turn, ...]:
    return () if is_blank(text) else (Turn(well_formed(text)),)


def turns_of(messages: Sequence[Message]) -> tuple[Turn, ...]:
    """Return what the user and the assistant said, up to the user's last message with words.

    System prompts, tool results and messages with no words are left out.
    """
    turns: list[Turn] = []
    end = 0
    for message in messages:
        by_user = IS_USER.get(message.role.lower())
        if by_user is not None and not is_blank(text := text_of(message)):
            turns.append(Turn(well_formed(text), by_user))
            if by_user:
                end = len(turns)
    return tuple(turns[:end])
