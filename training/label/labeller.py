"""A label for one row, or examples for one agent: from the cache, or else from the model."""

from collections.abc import Sequence
from dataclasses import dataclass

from router_model.agents.capabilities import OUT_OF_SCOPE, Capability
from router_model.text.normalisation import normalise
from training.data.rows import Row
from training.label import prompts
from training.label.cache import Cache, digest
from training.label.client import Client, NoAnswer
from training.label.endpoint import Endpoint
from training.label.replies import Names, requests_in

_AT_ONCE = 20  # examples; a longer list mostly repeats itself
_SPARE_ROUNDS = 2
_WRITING_TEMPERATURE = 0.9


@dataclass(frozen=True)
class _Choice:
    """The agents that are offered, in the forms that asking and reading need."""

    instructions: prompts.Messages
    digest: str
    names: list[str]
    reader: Names


class Labeller:
    def __init__(
        self,
        agents: Sequence[Capability],
        endpoint: Endpoint,
        client: Client,
        cache: Cache,
        mask: prompts.Mask,
    ) -> None:
        self._agents, self._client, self._cache, self._mask = agents, client, cache, mask
        self._model = endpoint.url, endpoint.model
        self._choices: dict[str, _Choice] = {}

    def question(self, row: Row) -> bytes:
        """Rows with the same question get the same label, and one of them is sent."""
        request = prompts.labelling([], row, self._mask)
        return digest((self._model, self._choice(row.agent).digest, request))

    def cached_label(self, question: bytes) -> str | None:
        return self._cache.get(question)

    async def label(self, row: Row) -> str:
        choice = self._choice(row.agent)
        messages = prompts.labelling(choice.instructions, row, self._mask)
        request = "\n".join(turn.text for turn in row.turns[-prompts.MAX_TURNS :])
        for asked in (messages, prompts.reminder(messages, choice.names)):
            reply = await self._client.reply(asked, temperature=0)
            if agent := choice.reader.in_reply(reply, request):
                self._cache.put(self.question(row), agent)
                return agent
        raise NoAnswer(f'a reply that is no agent\'s name: "{" ".join(reply.split())[:100]}"')

    def _choice(self, split_agent: str) -> _Choice:
        """A row of an agent that was split is offered only that agent's successors."""
        if split_agent not in self._choices:
            agents = [one for one in self._agents if not split_agent or split_agent in one.replaces]
            instructions = prompts.labelling_instructions(agents, self._mask)
            names = [*(agent.name for agent in agents), OUT_OF_SCOPE]
            reader = Names({name: name for name in names})
            choice = _Choice(instructions, digest(instructions).hex(), names, reader)
            self._choices[split_agent] = choice
        return self._choices[split_agent]

    async def examples(self, agent: Capability, count: int) -> list[str]:
        others = [other for other in self._agents if other is not agent]
        written: dict[str, str] = {}
        for round_ in range(-(-count // _AT_ONCE) + _SPARE_ROUNDS):
            if (wanted := min(count - len(written), _AT_ONCE)) <= 0:
                break
            messages = prompts.writing(agent, others, wanted, [*written.values()], self._mask)
            question = digest((self._model, messages, round_))
            if (reply := self._cache.get(question)) is None:
                reply = await self._client.reply(messages, _WRITING_TEMPERATURE)
            # Talk about the task, and a refusal, come as one line.
            if len(texts := list(requests_in(reply))) >= min(wanted, 2):
                self._cache.put(question, reply)
                for text in texts:
                    written.setdefault(normalise(text), text)
        if not written:
            raise NoAnswer("a reply that is no list of requests")
        return list(written.values())[:count]
