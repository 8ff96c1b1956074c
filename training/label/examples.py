"""Example requests for an agent that has none, written by the language model."""

import re
from collections.abc import Iterator, Sequence

from router_model.agents.capabilities import Capability
from router_model.llm.client import NoAnswer
from router_model.llm.prompt import as_json, described, digest
from router_model.llm.replies import decoded
from router_model.text.normalisation import normalise, well_formed, words
from training.label.session import Session

_AT_ONCE = 20  # a longer list mostly repeats itself
_SPARE_ROUNDS = 2
_MAX_CHARACTERS = 500
_BULLET = re.compile(r"^(?:[-*•]\s+|\d{1,3}(?:[.)]\s+|[.、．)）](?!\d)))")
_ASK = """\
Write {count} different requests that people would type to this AI agent:

{agent}

None of them may suit one of the other agents better:

{others}

Write as real users do: some short and some long, some casual and some formal, on different \
parts of the agent's work. Do not name the agent. Use the language of its description, or each \
of them in turn if it has several.{written}

Reply with one request on each line, and with nothing else."""


async def write_examples(
    agent: Capability, agents: Sequence[Capability], count: int, session: Session, *, masked: bool
) -> list[str]:
    briefs = (Capability(other.name, other.description) for other in agents if other is not agent)
    others = "\n".join(described(brief, masked=masked) for brief in briefs) or "(none)"
    own = described(agent, masked=masked)
    written: dict[str, str] = {}
    for round_ in range(-(-count // _AT_ONCE) + _SPARE_ROUNDS):
        if (wanted := min(count - len(written), _AT_ONCE)) <= 0:
            break
        so_far = f" Do not repeat these: {as_json([*written.values()])}" if written else ""
        ask = _ASK.format(count=wanted, agent=own, others=others, written=so_far)
        if (reply := session.cache.get(key := digest((session.model, ask, round_)))) is None:
            reply = await session.reply([{"role": "user", "content": ask}], temperature=0.9)
        # Talk about the task, and a refusal, come as one line.
        if len(texts := list(_requests_in(reply))) >= min(wanted, 2):
            session.cache.put(key, reply)
            for text in texts:
                written.setdefault(normalise(text), text)
    if not written:
        raise NoAnswer("a reply that is no list of requests")
    return list(written.values())[:count]


def _requests_in(reply: str) -> Iterator[str]:
    """Yield the requests of a list, without its numbers, its headings and the talk around it."""
    if isinstance(listed := decoded(reply), list):
        lines = [item for item in listed if isinstance(item, str)]
    else:
        lines = [line.strip() for line in reply.splitlines()]
        lines = [_BULLET.sub("", line) for line in lines if _BULLET.match(line)] or lines
    for line in lines:
        text = well_formed(line).strip().removesuffix(",").strip('"“”「」').strip()
        is_frame = text.endswith((":", "：")) or text.startswith(("#", "{", "**"))
        if words(text) and not is_frame and len(text) <= _MAX_CHARACTERS:
            yield text
