"""`serve --llm`: the user's language model decides what the model and the rules leave.

Only the request that asks waits for it, and holds no thread and no place in a queue meanwhile.
"""

import asyncio
import logging
import time
from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

from router_model import Decision, Router, RouteRequest
from router_model.agents.capabilities import OUT_OF_SCOPE, Capability
from router_model.llm.client import Chat, Client, NoAnswer, RateLimited, Unavailable
from router_model.llm.prompt import Prompt
from router_model.routing.corrections import is_corrected
from router_model.routing.decide import agents_ruled_out
from serving.runtime.live_router import LiveRouter
from serving.runtime.settings import Settings

logger = logging.getLogger(__name__)

MAX_OFFERED = 200  # of more agents, the model's best are offered
FAILURES_TO_OPEN = 5  # in a row, and the breaker then lets one call through after each pause
PAUSE_S = 10.0

_MAX_PAUSE_S = 300.0  # whatever Retry-After says
_CACHED_CHOICES = 10_000
_QUESTIONS_PER_SLOT = 4  # being asked, or waiting for that

_prompt_for = lru_cache(64)(Prompt)


@dataclass(frozen=True)
class Question:
    request: RouteRequest
    decision: Decision  # which stands if no agent is chosen in time
    prompt: Prompt
    text: str
    key: bytes
    offers_all: bool

    def answered(self, agent: str | None) -> Decision:
        if agent is None or agent == OUT_OF_SCOPE:
            return self.decision
        decision = replace(self.decision, agent=agent, source="llm")
        if explanation := decision.explanation:
            doubt = explanation.why.partition(" No rule matches")[0]
            why = f"{doubt} No rule matches, so the language model chose."
            return replace(decision, explanation=replace(explanation, why=why))
        return decision

    def teaches(self, agent: str) -> bool:
        """A choice is no label where the agent that fits may not have been offered."""
        if agent == OUT_OF_SCOPE:
            return self.offers_all
        return self.decision.reason != "agent_unavailable"


class _NotSent(Exception):
    """Its argument is the outcome to count."""


class LlmFallback:
    def __init__(
        self,
        settings: Settings,
        live: LiveRouter,
        count: Callable[[str], None],
        learn: Callable[[RouteRequest, Decision, str], None] | None,
    ) -> None:
        self._live, self._count, self._learn = live, count, learn
        self._timeout_s = settings.llm_timeout_ms / 1000
        self._client = Client(settings.llm_endpoint(), settings.llm_max_tokens, self._timeout_s)
        # Each worker has its share of the caps.
        self.concurrency = settings.llm_concurrency // (settings.workers or 1)
        self._slots = asyncio.Semaphore(self.concurrency)
        self._sent: deque[float] = deque(maxlen=settings.llm_per_minute // (settings.workers or 1))
        self._choices: OrderedDict[bytes, str] = OrderedDict()
        self._asking: dict[bytes, asyncio.Task[str | None]] = {}
        self._failures, self._paused_until = 0, 0.0
        self._next_warning = 0.0

    def question(
        self, router: Router, request: RouteRequest, decision: Decision, *, masked: bool
    ) -> Question | None:
        """It reads the request's text, so call it off the event loop."""
        if decision.source not in ("default", "none") or not (turns := request.turns()):
            return None
        if is_corrected(self._live.bundle, request):  # a person has said that no agent fits
            return None
        ruled_out = agents_ruled_out(request, router.policy)
        allowed = [agent for agent in router.agents if agent.name not in ruled_out]
        available = sum(agent.name not in router.policy.unavailable for agent in router.agents)
        if len(allowed) > MAX_OFFERED:
            ranking = router.route(request, top_k=MAX_OFFERED, explain=False, split=False)
            best = {candidate.agent for candidate in ranking.candidates}
            allowed = [agent for agent in allowed if agent.name in best]
        if not allowed:
            return None
        # In the order of the files, so that the prompt is the one that was tried with `label`.
        rest = {one.name: Capability(one.name, one.description) for one in allowed}
        agents = [file for name, file in self._live.capabilities.items() if rest.pop(name, None)]
        prompt = _prompt_for((*agents, *rest.values()), masked=masked)
        text = prompt.question(turns, request.current_agent)
        key = prompt.cache_key(text, None)
        return Question(request, decision, prompt, text, key, len(allowed) == available)

    async def decide(self, question: Question, deadline: float) -> Decision:
        """A call outlives a caller that cannot wait, so that its answer is still learned."""
        if agent := self._choices.get(key := question.key):
            self._choices.move_to_end(key)
            self._count("cached")
            return question.answered(agent)
        if key not in self._asking:
            is_full = len(self._asking) >= _QUESTIONS_PER_SLOT * self.concurrency
            if is_full or time.monotonic() >= deadline:
                self._count("capped")
                return question.decision
            self._asking[key] = asyncio.create_task(self._ask(question))
        asking, left_s = self._asking[key], deadline - time.monotonic()
        await asyncio.wait([asking], timeout=min(left_s, self._timeout_s))
        if not asking.done() and left_s < self._timeout_s:
            self._warn("no answer within the caller's own time limit", "Raise that limit.")
        return question.answered(asking.result() if asking.done() else None)

    async def aclose(self) -> None:
        for task in self._asking.values():
            task.cancel()
        await self._client.aclose()

    async def _ask(self, question: Question) -> str | None:
        try:
            agent = await question.prompt.ask(question.text, self._reply)
        except _NotSent as cause:
            self._count(str(cause))
            return None
        except NoAnswer as failure:
            self._count("failed")
            self._warn(failure.what, failure.advice)
            return None
        finally:
            del self._asking[question.key]
        self._count("answered")
        self._choices[question.key] = agent
        if len(self._choices) > _CACHED_CHOICES:
            self._choices.popitem(last=False)
        if self._learn and question.teaches(agent):
            learned = question.request, question.answered(agent), agent
            asyncio.get_running_loop().run_in_executor(None, self._learn, *learned)
        return agent

    async def _reply(self, messages: Chat) -> str:
        if time.monotonic() < self._paused_until:  # and so does not wait for a slot
            raise _NotSent("breaker_open")
        async with self._slots:
            self._admit(time.monotonic())
            try:
                reply = await self._client.reply(messages)
            except Unavailable as failure:
                self._failures += 1
                if isinstance(failure, RateLimited):
                    self._pause(failure.retry_after_s or PAUSE_S)
                elif self._failures >= FAILURES_TO_OPEN:
                    self._pause(PAUSE_S)
                raise
        if self._failures >= FAILURES_TO_OPEN:
            self._paused_until = 0.0
        self._failures = 0
        return reply

    def _admit(self, now: float) -> None:
        if now < self._paused_until:
            raise _NotSent("breaker_open")
        if len(self._sent) == self._sent.maxlen and now < self._sent[0] + 60:
            raise _NotSent("capped")
        self._sent.append(now)
        if self._failures >= FAILURES_TO_OPEN:  # this call is the trial
            self._pause(PAUSE_S)

    def _pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + min(seconds, _MAX_PAUSE_S))

    def _warn(self, what: str, advice: str) -> None:
        """Once a minute at most, and never with the endpoint's words, which may quote a request."""
        if (now := time.monotonic()) >= self._next_warning:
            self._next_warning = now + 60
            logger.warning("The language model gave %s, so it did not decide. %s", what, advice)
