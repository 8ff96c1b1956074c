"""One question to the language model, with the waits and retries that its server asks for."""

import asyncio
import json
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import openai

from router_model.errors import InputError
from training.label.endpoint import KEY_VARIABLE, Endpoint
from training.label.prompts import Messages
from training.label.replies import without_reasoning

TIMEOUT_S = 300  # a model on a CPU may read a long prompt for minutes
MAX_WAIT_S = 600  # for a rate limit to lift, with no answer meanwhile
ATTEMPTS = 4  # after a server's error, or no answer
FIRST_PAUSE_S = 0.5

_MAX_PAUSE_S = 60
_PLAIN_HEADERS = {"host", "user-agent", "accept", "content-type", "content-length"}
_ADVICE = {
    401: f"Put its key in {KEY_VARIABLE}, or name the key's variable with --llm-key-env.",
    402: "Check the account's balance.",
    403: "Check that the key may use this model.",
    404: "Check --llm-model, and that --llm is the base URL, which mostly ends in /v1.",
}


class NoAnswer(Exception):
    """This question failed, though others may not."""


class Client:
    def __init__(self, endpoint: Endpoint, max_tokens: int, say: Callable[[str], None]) -> None:
        self._endpoint, self._say = endpoint, say
        self._limit: dict[str, Any] = {"max_tokens": max_tokens}
        self._takes_temperature = True
        self._resume_at = 0.0
        self._limited_since: float | None = None
        self._openai = openai.AsyncOpenAI(
            base_url=endpoint.url,
            api_key=endpoint.key or "none",
            default_query=endpoint.query,
            timeout=TIMEOUT_S,
            max_retries=0,  # its retries are each request's own, and a rate limit is everyone's
            http_client=openai.DefaultAsyncHttpxClient(
                follow_redirects=False, event_hooks={"request": [self._keep_own_headers]}
            ),
        )

    async def aclose(self) -> None:
        await self._openai.close()

    async def _keep_own_headers(self, request: Any) -> None:
        """The openai client adds headers from OPENAI_* variables, which are not for others."""
        if not self._endpoint.is_openai:
            for name in set(request.headers) - _PLAIN_HEADERS:
                del request.headers[name]
            if self._endpoint.key:
                request.headers["authorization"] = f"Bearer {self._endpoint.key}"

    async def reply(self, messages: Messages, temperature: float) -> str:
        """Raises `NoAnswer` if this question failed, and `InputError` if every one would."""
        failures = 0
        while True:
            while (wait := self._resume_at - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            sampling = {"temperature": temperature} if self._takes_temperature else {}
            options = self._limit | sampling
            try:
                return await self._send(messages, options)
            except openai.APIConnectionError as error:
                if (failures := failures + 1) == ATTEMPTS:
                    raise InputError(
                        f"{self._endpoint.url} does not answer ({error.__cause__ or error})."
                    ) from error
            except openai.APIStatusError as error:
                if self._waits_for(error) or self._adapts_to(error, options):
                    continue
                is_passing = error.status_code >= 500 or error.status_code in (408, 409)
                if not is_passing or (failures := failures + 1) == ATTEMPTS:
                    raise self._refusal(error, is_passing=is_passing) from error
            await asyncio.sleep(FIRST_PAUSE_S * 2 ** (failures - 1))

    async def _send(self, messages: Messages, options: dict[str, Any]) -> str:
        body = {"model": self._endpoint.model, "messages": messages, **options}
        # As text, so that a page from the wrong address can be shown for what it is.
        response = await self._openai.post("/chat/completions", body=body, cast_to=str)
        self._limited_since = None
        try:
            choice = json.loads(response)["choices"][0]
            content, finish = choice["message"].get("content"), choice.get("finish_reason")
            if isinstance(content, list):
                content = "".join(part.get("text", "") for part in content)
            text = without_reasoning(content or "")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise NoAnswer(f"no chat completion: {self._shown(response)}") from None
        # A line that was cut short may look like another agent's whole name.
        if finish == "length" and not (text := text.rpartition("\n")[0]):
            raise NoAnswer("a reply that was cut off. Raise --max-tokens")
        return text

    def _waits_for(self, error: openai.APIStatusError) -> bool:
        """Hold back every request for as long as the server asks, or else for ever longer."""
        asked = _retry_after(error.response.headers)
        is_limit = error.status_code == 429 or (error.status_code == 503 and asked is not None)
        if not is_limit or error.code == "insufficient_quota":
            return False
        now = time.monotonic()
        self._limited_since = self._limited_since or now
        waited = now - self._limited_since
        pause = max(FIRST_PAUSE_S, min(waited, _MAX_PAUSE_S) if asked is None else asked)
        if waited + pause > MAX_WAIT_S:
            raise InputError(
                f"{self._endpoint.url} limits the rate for more than {MAX_WAIT_S // 60} minutes "
                f"({self._shown(error.response.text)})."
            )
        if now >= self._resume_at and pause >= 1:
            self._say(f"The endpoint limits the rate. Waiting {pause:.0f} s.")
        self._resume_at = max(self._resume_at, now + pause)
        return True

    def _adapts_to(self, error: openai.APIStatusError, options: dict[str, Any]) -> bool:
        """Reasoning models refuse a temperature, and have another name for the limit."""
        said = error.response.text if error.status_code in (400, 422) else ""
        if "max_tokens" in options and "max_tokens" in said and "max_completion_tokens" in said:
            self._limit = {"max_completion_tokens": options["max_tokens"]}
        elif "temperature" in options and "temperature" in said:
            self._takes_temperature = False
        else:
            return False
        return True

    def _refusal(self, error: openai.APIStatusError, *, is_passing: bool) -> Exception:
        status = error.status_code
        said = f"HTTP {status}: {self._shown(error.response.text)}"
        if is_passing or status in (400, 413, 422):  # such as one request that is too long
            return NoAnswer(said)
        advice = _ADVICE.get(status, "")
        if status < 400:
            advice = "A redirect is not followed. Give --llm the address itself."
        return InputError(f"{self._endpoint.url} answered {said}. {advice}".strip())

    def _shown(self, text: str) -> str:
        key = self._endpoint.key
        return " ".join((text.replace(key, "<key>") if key else text).split())[:300]


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(ValueError):
            if math.isfinite(seconds := float(headers.get(name, "")) * unit):
                return seconds
    with suppress(ValueError):
        return parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time()
    return None
