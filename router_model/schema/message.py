"""A chat message in any vendor's form, and the words that a person or an assistant wrote in it."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from router_model.schema.dialects import translate_message, translate_part, unbatched
from router_model.text.normalisation import is_blank

MAX_MESSAGES = 10_000
MAX_PARTS = 20_000  # in all of a request's messages
MAX_ATTACHMENTS = 16  # names that are read of one message

# Whether each role that speaks is the user's. Any other role is a system prompt's or a tool's.
IS_USER = {
    **dict.fromkeys(("user", "human", "humanmessage"), True),
    **dict.fromkeys(("assistant", "ai", "aimessage", "model"), False),
}
_INSTRUCTING = ("system", "developer")
_TOO_MANY_PARTS = f"a request may hold up to {MAX_PARTS:,} content parts"


class ContentPart(BaseModel):
    """One part of a message. Only its text or its file's name is read, and never a tool's."""

    type: str = "text"
    text: str | None = None
    filename: str | None = None


_Parts = Annotated[list[ContentPart | str], Field(fail_fast=True)]


class Message(BaseModel):
    """A chat message in OpenAI's form. The forms of other vendors are translated to it."""

    role: str
    content: str | _Parts | None = None

    @model_validator(mode="before")
    @classmethod
    def _translate(cls, value: Any) -> Any:
        if _is_plain(value) or (found := translate_message(value)) is None:
            return value
        role, content = found
        if isinstance(content, str | None):
            pass
        elif not speaks(role):
            content = None  # a tool may return any value, and none is read
        elif not isinstance(content, list | tuple):
            raise ValueError("content must be a string or a list of parts")
        elif len(content) > MAX_PARTS:
            raise ValueError(_TOO_MANY_PARTS)
        else:
            content = list(map(translate_part, content))
        return {"role": role, "content": content}


def speaks(role: Any) -> bool:
    """Whether the role is the user's or the assistant's, the only two whose words are read."""
    return isinstance(role, str) and role.lower() in IS_USER


def _is_plain(value: Any) -> bool:
    """Most messages are a role and a string, which need no translation."""
    if type(value) is not dict or "role" not in value or "parts" in value:
        return False
    return type(value.get("content")) is str


def _within_limits(messages: Any) -> Any:
    """Count before anything is built, so that a refusal is quick."""
    if not isinstance(messages := unbatched(messages), list | tuple):
        return messages
    if len(messages) > MAX_MESSAGES:
        raise ValueError(f"a request may hold up to {MAX_MESSAGES:,} messages")
    found = (translate_message(message) for message in messages if not _is_plain(message))
    spoken = (one[1] for one in found if one and speaks(one[0]))
    if sum(len(content) for content in spoken if isinstance(content, list | tuple)) > MAX_PARTS:
        raise ValueError(_TOO_MANY_PARTS)
    return messages


Messages = Annotated[
    list[Message], Field(max_length=MAX_MESSAGES, fail_fast=True), BeforeValidator(_within_limits)
]


def text_of(message: Message) -> str:
    content = message.content
    if not isinstance(content, list):
        return content or ""
    texts = (part if isinstance(part, str) else part.text for part in content)
    return "\n\n".join(filter(None, texts))


def attachments_of(message: Message) -> tuple[str, ...]:
    parts = message.content if isinstance(message.content, list) else ()
    names = [part.filename for part in parts if isinstance(part, ContentPart) and part.filename]
    return tuple(names[:MAX_ATTACHMENTS])


def ends_without_words(messages: Sequence[Message]) -> bool:
    """Whether the last turn is only a tool's call or result, or an image or file with no name.

    An image that follows the user's words, with no answer between, is of the same turn as they.
    """
    has_other_content = False
    for message in reversed(messages):
        role = message.role.lower()
        if role in _INSTRUCTING:
            continue
        if not IS_USER.get(role):
            return has_other_content or role not in IS_USER or _has_other_parts(message)
        if not is_blank(text_of(message)) or attachments_of(message):
            return False
        has_other_content = has_other_content or _has_other_parts(message)
    return has_other_content


def _has_other_parts(message: Message) -> bool:
    parts = message.content if isinstance(message.content, list) else ()
    return any(isinstance(part, ContentPart) and part.type != "text" for part in parts)
