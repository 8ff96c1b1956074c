"""A chat message in any vendor's form, and the words that a person or an assistant wrote in it."""

from typing import Annotated, Any

from pydantic import AfterValidator, AliasChoices, AliasPath, BaseModel, Field, ValidationInfo

# Whether each role that speaks is the user's. Any other role is a system prompt's or a tool's.
IS_USER = {
    **dict.fromkeys(("user", "human", "humanmessage"), True),
    **dict.fromkeys(("assistant", "ai", "aimessage", "model"), False),
}

_TEXT_PARTS = {"text", "input_text", "output_text"}


class ContentPart(BaseModel):
    """One part of a message. Only text parts are read, and a tool's result is never one."""

    type: str = "text"
    text: str | None = None


def _unread(content: object, info: ValidationInfo) -> None:
    """A tool may return any value. Where words are expected, such a value is a mistake."""
    if info.data.get("role", "").lower() in IS_USER:
        raise ValueError("expected a string or a list of parts")


_Words = Annotated[list[ContentPart | str], Field(fail_fast=True)]
_Unread = Annotated[Any, AfterValidator(_unread)]


class Message(BaseModel):
    """A chat message in OpenAI's form.

    `type` stands in for a missing `role`, as in the Responses API and LangChain, and `parts` for
    missing `content`, as in Gemini and the Vercel AI SDK. A tool's `content` may be any value.
    """

    # Aliases, unlike a validator, cost a long conversation no Python call for each message.
    # LangChain's serialised messages name their class in `id`, and nest their fields.
    role: str = Field(validation_alias=AliasChoices("role", AliasPath("id", -1), "type"))
    content: str | _Words | _Unread | None = Field(
        default=None,
        union_mode="left_to_right",
        validation_alias=AliasChoices(
            "content", "parts", AliasPath("data", "content"), AliasPath("kwargs", "content")
        ),
    )


def text_of(message: Message) -> str:
    content = message.content
    if not isinstance(content, list):
        return content or ""
    texts = (
        part if isinstance(part, str) else part.text
        for part in content
        if isinstance(part, str) or part.type in _TEXT_PARTS
    )
    return "\n\n".join(filter(None, texts))
