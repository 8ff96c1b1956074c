"""Many questions to one endpoint, with the waits that it asks for, until it fails for good."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import TypeVar

from router_model.errors import InputError
from router_model.llm.client import Chat, Client, NoAnswer, RateLimited, Refused, Unavailable
from training.label.cache import Cache
from training.progress import Progress

MAX_WAIT_S = 600  # for a rate limit to lift, with no answer meanwhile
# "insufficient_quota" is an empty account at OpenAI, and the limit of one minute at DashScope.
MAX_QUOTA_WAIT_S = 150
ATTEMPTS = 4  # after a server's error, or no answer
FIRST_PAUSE_S = 0.5
MAX_FIRST_FAILURES = 20
REPORT_S = 5

_PROBE = [{"role": "user", "content": "Reply with OK."}]

_Key = TypeVar("_Key")
_Answer = TypeVar("_Answer")


class Session:
    def __init__(self, client: Client, cache: Cache, concurrency: int, progress: Progress) -> None:
        self.cache, self.progress, endpoint = cache, progress, client.endpoint
        self.model = (endpoint.url, endpoint.model, *endpoint.extra_body.items())
        self._client, self._url, self._concurrency = client, endpoint.url, concurrency
        self._resume_at = 0.0
        self._limited_since: float | None = None

    async def reply(self, messages: Chat, temperature: float = 0) -> str:
        """Raises `NoAnswer` if this question failed, and `InputError` if every one would."""
        failures = 0
        while True:
            while (wait := self._resume_at - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            try:
                reply = await self._client.reply(messages, temperature)
            except RateLimited as limit:
                self._back_off(limit)
            except Unavailable as failure:
                if (failures := failures + 1) < ATTEMPTS and not isinstance(failure, Refused):
                    await asyncio.sleep(FIRST_PAUSE_S * 2 ** (failures - 1))
                    continue
                if messages is _PROBE or isinstance(failure, Refused):
                    raise InputError(f"{self._url} does not work. It gave {failure}.") from None
                await self.reply(_PROBE)  # it tells a bad row from a bad endpoint
                raise
            else:
                self._limited_since = None
                return reply

    def _back_off(self, limit: RateLimited) -> None:
        """Every request waits for as long as the server asks, or else for ever longer."""
        now, asked = time.monotonic(), limit.retry_after_s
        self._limited_since = self._limited_since or now
        waited = now - self._limited_since
        pause = max(FIRST_PAUSE_S, min(waited, 60) if asked is None else asked)
        most = MAX_QUOTA_WAIT_S if "insufficient_quota" in limit.quote else MAX_WAIT_S
        if waited + pause > most:
            raise InputError(f"{self._url} limits the rate for more than {most} s ({limit}).")
        if now >= self._resume_at and pause >= 1:
            self.progress.info(f"The endpoint limits the rate. Waiting {pause:.0f} s.")
        self._resume_at = max(self._resume_at, now + pause)

    async def answer_all(
        self, questions: Mapping[_Key, Callable[[], Awaitable[_Answer]]], *, resumed: bool = False
    ) -> tuple[dict[_Key, _Answer], dict[_Key, NoAnswer]]:
        """A `resumed` run may have just the questions that an earlier one got no answer to."""
        answers: dict[_Key, _Answer] = {}
        failures: dict[_Key, NoAnswer] = {}
        started = reported = time.monotonic()

        async def work(waiting: Iterator[_Key]) -> None:
            nonlocal reported
            for key in waiting:
                try:
                    answers[key] = await questions[key]()
                except NoAnswer as failure:
                    failures[key] = failure
                    if not (answers or resumed) and len(failures) >= MAX_FIRST_FAILURES:
                        problem = f"None of the first {len(failures)} questions got an answer."
                        raise InputError(f"{problem} The last got {failure}.") from None
                now, done, total = time.monotonic(), len(answers) + len(failures), len(questions)
                if now - reported >= REPORT_S and done < total:
                    reported, left = now, (now - started) * (total / done - 1)
                    shown = f"{left:.0f} s" if left < 120 else f"{left / 60:,.0f} minutes"
                    self.progress.info(f"{done:,} of {total:,} done, about {shown} left.")

        waiting = iter(questions)
        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(self._concurrency):
                    workers.create_task(work(waiting))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        return answers, failures
