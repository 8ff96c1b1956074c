"""Where requests are sent, and with which key."""

import os
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from router_model.errors import InputError

KEY_VARIABLE = "REACH_LLM_API_KEY"
_OPENAI = "https://api.openai.com/"


@dataclass(frozen=True)
class Endpoint:
    url: str  # the base, to which /chat/completions is added
    model: str
    key: str = field(default="", repr=False)
    query: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def is_openai(self) -> bool:
        return self.url.startswith(_OPENAI)


def endpoint_of(url: str, model: str, key_variable: str | None = None) -> Endpoint:
    """OPENAI_API_KEY goes to OpenAI alone, unless the user names that variable."""
    try:
        parts = urlsplit(url.strip())
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise InputError("--llm must be a URL, such as http://localhost:11434/v1.")
    if "@" in parts.netloc:
        raise InputError(f"--llm holds a user name or a password. Put the key in {KEY_VARIABLE}.")
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    base = f"{parts.scheme}://{parts.netloc.lower()}{path}/"
    key = os.environ.get(key_variable or KEY_VARIABLE, "").strip()
    if key_variable and not key:
        # The option is not echoed, since a key is easily given in place of its variable's name.
        raise InputError("--llm-key-env must name an environment variable that holds the key.")
    if not key and base.startswith(_OPENAI):
        key = os.environ.get("OPENAI_API_KEY", "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError("The key holds a character that no key has. Copy it again.")
    return Endpoint(base, model, key, dict(parse_qsl(parts.query)))
