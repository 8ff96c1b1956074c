"""A run of `label`, from the work to its rows."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from router_model.agents.capabilities import Capability
from router_model.errors import InputError
from router_model.schema.request import Turn
from router_model.text.masking import mask
from training.data.rows import Row
from training.data.survey import rows_phrase
from training.label.cache import open_cache
from training.label.client import Client
from training.label.endpoint import Endpoint
from training.label.labeller import Labeller
from training.label.work import Work
from training.label.workers import answer_all
from training.progress import Progress


@dataclass(frozen=True)
class Options:
    cache: Path
    mask: bool = False
    limit: int | None = None  # rows
    examples: int = 0  # for each agent that has none
    concurrency: int = 4
    max_tokens: int = 2048


def label(work: Work, endpoint: Endpoint, options: Options, progress: Progress) -> list[Row]:
    """Return model-labelled rows: the logged ones in their order, and then written examples."""
    if not (work.rows or work.labelled or options.examples):
        raise InputError("Give requests to label with --logs, or ask for examples with --examples.")
    return asyncio.run(_run(work, endpoint, options, progress))


async def _run(work: Work, endpoint: Endpoint, options: Options, progress: Progress) -> list[Row]:
    if work.labelled:
        progress.say(f"Not sending {rows_phrase(work.labelled)} whose request has a label.")
    with open_cache(options.cache) as cache:
        async with aclosing(Client(endpoint, options.max_tokens, progress.say)) as client:
            masked = mask if options.mask else str
            labeller = Labeller(work.agents, endpoint, client, cache, masked)
            try:
                rows = await _labels(work.rows[: options.limit], labeller, options, progress)
                return rows + await _examples(work.without_examples, labeller, options, progress)
            except InputError as error:
                kept = f" The answers so far are in {options.cache}: run it again to go on."
                raise InputError(f"{error}{'' if cache.is_empty() else kept}") from error


async def _labels(
    rows: Sequence[Row], labeller: Labeller, options: Options, progress: Progress
) -> list[Row]:
    if not rows:
        return []
    questions = [labeller.question(row) for row in rows]
    cached = {one: agent for one in set(questions) if (agent := labeller.cached_label(one))}
    pairs = list(zip(questions, rows, strict=True))
    new = {question: row for question, row in pairs if question not in cached}
    resumed = f" {len(cached):,} were answered before." if cached else ""
    progress.say(f"Sending {len(new):,} different requests of {rows_phrase(len(rows))}.{resumed}")
    answers, failures = await answer_all(
        new, labeller.label, options.concurrency, progress, has_worked=bool(cached)
    )
    answers |= cached
    if failed := [(row, failures[question]) for question, row in pairs if question in failures]:
        first = f"{failed[0][0].place}: got {failed[0][1]}."
        if not answers:
            raise InputError(f"No row got a label. {first}")
        progress.warn(f"{first} Left out {rows_phrase(len(failed))}, which a new run tries again.")
    done = [replace(row, agent=answers[question]) for question, row in pairs if question in answers]
    counts = Counter(row.agent for row in done).most_common()
    shown = ", ".join(f"{agent} {count:,}" for agent, count in islice(counts, 20))
    progress.say(f"Labelled {rows_phrase(len(done))}: {shown}{', ...' * (len(counts) > 20)}.")
    return done


async def _examples(
    agents: Sequence[Capability], labeller: Labeller, options: Options, progress: Progress
) -> list[Row]:
    if not options.examples:
        return []
    if not agents:
        progress.say("Every agent has examples or labelled rows, so none are written.")
        return []
    progress.say(f"Writing examples for {', '.join(agent.name for agent in agents)}.")
    written, failures = await answer_all(
        {agent.name: agent for agent in agents},
        lambda agent: labeller.examples(agent, options.examples),
        options.concurrency,
        progress,
    )
    for agent in agents:
        if agent.name in failures:
            progress.warn(f'No examples for "{agent.name}": got {failures[agent.name]}.')
        elif (count := len(written[agent.name])) < options.examples:
            progress.warn(f'Only {count} of the examples for "{agent.name}" differ.')
    if not written:
        raise InputError("No example was written. Try another --llm-model.")
    return [
        Row((Turn(text),), agent.name, by_model=True)
        for agent in agents
        for text in written.get(agent.name, ())
    ]
