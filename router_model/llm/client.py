"""One call to an OpenAI-compatible endpoint. Whether to wait or to try again is up to its user."""

import asyncio
import math
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from router_model.errors import InputError, RequestError
from router_model.llm.replies import without_reasoning
from router_model.schema.json_body import decode_json

if TYPE_CHECKING:  # `serve` starts sooner without it, and needs it only with --llm
    import httpx

Chat = list[dict[str, str]]

KEY_VARIABLE = "REACH_LLM_API_KEY"
MAX_TOKENS = 2048  # by default, with the reasoning

_ADVICE = {
    401: f"Put its key in {KEY_VARIABLE}, or name the key's variable with --llm-key-env.",
    402: "Check the account's balance.",
    403: "Check that the key may use this model.",
    404: "Check --llm-model, and that --llm is the base URL, which mostly ends in /v1.",
    **dict.fromkeys(range(300, 400), "A redirect is not followed. Give --llm the address itself."),
}


class NoAnswer(Exception):
    """This question failed, though others may not. `quote` may hold a request's words."""

    def __init__(self, what: str, quote: str = "", advice: str = "") -> None:
        self.what, self.quote, self.advice = what, " ".join(quote.split())[:300], advice
        told = f"{what}: {self.quote}" if self.quote else what
        super().__init__(f"{told}. {advice.removesuffix('.')}" if advice else told)


class Unavailable(NoAnswer):
    """The endpoint is down, slow or failing."""


class RateLimited(Unavailable):
    retry_after_s: float | None = None


class Refused(Unavailable):
    """The endpoint would refuse every question."""


@dataclass(frozen=True)
class Endpoint:
    url: str  # the base, to which chat/completions is added
    model: str
    key: str = field(repr=False)
    query: dict[str, str] = field(repr=False)
    extra_body: dict[str, Any]


def endpoint_of(
    url: str, model: str, key_variable: str | None = None, extra_body: str | None = None
) -> Endpoint:
    """OPENAI_API_KEY goes to OpenAI alone, unless the user names that variable."""
    try:
        parts = urlsplit(url.strip())
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not (is_valid and url.strip().isprintable()):
        raise InputError("--llm must be a URL, such as http://localhost:11434/v1.")
    if "@" in parts.netloc:
        raise InputError(f"--llm holds a user name or a password. Put the key in {KEY_VARIABLE}.")
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    base = f"{parts.scheme}://{parts.netloc.lower()}{path}/"
    key = os.environ.get(key_variable or KEY_VARIABLE, "").strip()
    if key_variable and not key:
        # The option is not echoed, since a key is easily given in place of its variable's name.
        raise InputError("--llm-key-env must name an environment variable that holds the key.")
    if not key and base.startswith("https://api.openai.com/"):
        key = os.environ.get("OPENAI_API_KEY", "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError("The key holds a character that no key has. Copy it again.")
    with suppress(RequestError):
        if isinstance(extra := decode_json(extra_body or "{}"), dict):
            return Endpoint(base, model, key, dict(parse_qsl(parts.query)), extra)
    raise InputError("""--llm-extra-body must be an object, as '{"enable_thinking": false}'.""")


class Client:
    def __init__(self, endpoint: Endpoint, max_tokens: int, timeout_s: float) -> None:
        import httpx

        self.endpoint, self._timeout_s = endpoint, timeout_s
        self._limit, self._takes_temperature = {"max_tokens": max_tokens}, True
        # With a transport of its own, httpx ignores HTTPS_PROXY, which cannot reach this machine.
        is_local = urlsplit(endpoint.url).hostname in ("localhost", "127.0.0.1", "::1")
        try:
            self._http = httpx.AsyncClient(
                base_url=endpoint.url,
                params=endpoint.query,
                headers={"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {},
                timeout=None,  # it would bound each read, and not the call
                transport=httpx.AsyncHTTPTransport() if is_local else None,
            )
        except (ValueError, httpx.InvalidURL):  # the error may show a proxy's password
            raise InputError("--llm, HTTPS_PROXY or ALL_PROXY is no usable URL.") from None

    async def aclose(self) -> None:
        await self._http.aclose()

    async def reply(self, messages: Chat, temperature: float = 0) -> str:
        """Return the reply without its reasoning, or raise `NoAnswer`."""
        import httpx

        try:
            async with asyncio.timeout(self._timeout_s):
                response = await self._post(messages, temperature)
        except TimeoutError:
            raise Unavailable(f"no answer in {self._timeout_s:g} s") from None
        except httpx.HTTPError as error:
            raise Unavailable(f"no answer ({type(error).__name__})", str(error)) from error
        answer = response.text.replace(self.endpoint.key or "<key>", "<key>")
        if not response.is_success:
            raise _failure(response.status_code, response.headers, answer)
        try:
            choice = decode_json(response.content)["choices"][0]
            content, finish = choice["message"].get("content") or "", choice.get("finish_reason")
            if isinstance(content, list):
                content = "".join(part.get("text", "") for part in content)
            text = without_reasoning(content)
        except (RequestError, LookupError, TypeError, AttributeError):
            raise NoAnswer("no chat completion", answer) from None
        if finish in ("length", "content_filter"):  # what came may be all reasoning, with no tag
            advice = "Raise --max-tokens." if finish == "length" else ""
            raise NoAnswer("a reply that was cut off", advice=advice)
        return text

    async def _post(self, messages: Chat, temperature: float) -> "httpx.Response":
        """Reasoning models refuse a temperature, and have another name for the limit."""
        while True:
            sent = self._limit | ({"temperature": temperature} if self._takes_temperature else {})
            body = {"model": self.endpoint.model, **sent, **self.endpoint.extra_body}
            response = await self._http.post("chat/completions", json=body | {"messages": messages})
            answer = response.text if response.status_code in (400, 422) else ""
            if (
                "max_tokens" in sent
                and "max_tokens" in answer
                and "max_completion_tokens" in answer
            ):
                self._limit = {"max_completion_tokens": int(sent["max_tokens"])}
            elif "temperature" in sent and "temperature" in answer:
                self._takes_temperature = False
            else:
                return response


def _failure(status: int, headers: Mapping[str, str], answer: str) -> NoAnswer:
    what, retry_after_s = f"HTTP {status}", _retry_after(headers)
    if status == 429 or (status == 503 and retry_after_s is not None):
        limited = RateLimited(what, answer)
        limited.retry_after_s = retry_after_s
        return limited
    if status in (400, 413, 422):  # such as one request that is too long
        return NoAnswer(what, answer)
    is_passing = status >= 500 or status in (408, 409)
    return (Unavailable if is_passing else Refused)(what, answer, _ADVICE.get(status, ""))


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(ValueError):
            if math.isfinite(seconds := float(headers.get(name, "")) * unit):
                return seconds
    with suppress(ValueError):
        return parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time()
    return None
