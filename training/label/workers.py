"""Many questions, a few at a time, with progress, and an early end if none is being answered."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import TypeVar

from router_model.errors import InputError
from training.label.client import NoAnswer
from training.progress import Progress

MAX_FIRST_FAILURES = 20
REPORT_S = 5

_Key = TypeVar("_Key")
_Question = TypeVar("_Question")
_Answer = TypeVar("_Answer")


async def answer_all(
    questions: Mapping[_Key, _Question],
    ask: Callable[[_Question], Awaitable[_Answer]],
    concurrency: int,
    progress: Progress,
    *,
    has_worked: bool = False,
) -> tuple[dict[_Key, _Answer], dict[_Key, str]]:
    """Return the answers, and for each other question what came in place of one.

    With `has_worked`, the questions may be just those that an earlier run could not get answered.
    """
    answers: dict[_Key, _Answer] = {}
    failures: dict[_Key, str] = {}
    started = reported = time.monotonic()

    async def work(waiting: Iterator[tuple[_Key, _Question]]) -> None:
        nonlocal reported
        for key, question in waiting:
            try:
                answers[key] = await ask(question)
            except NoAnswer as failure:
                failures[key] = str(failure)
                if not (answers or has_worked) and len(failures) >= MAX_FIRST_FAILURES:
                    raise InputError(
                        f"None of the first {len(failures)} questions got an answer. "
                        f"The last got {failure}."
                    ) from failure
            now, done = time.monotonic(), len(answers) + len(failures)
            if now - reported >= REPORT_S and done < len(questions):
                reported = now
                left = (now - started) * (len(questions) / done - 1)
                progress.say(f"{done:,} of {len(questions):,} done, about {_duration(left)} left.")

    waiting = iter(questions.items())
    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(concurrency):
                workers.create_task(work(waiting))
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return answers, failures


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} minutes"
