"""A run of `label`: what there is to ask, and the rows that come of it."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from router_model import InputError, load_rules
from router_model.agents.capabilities import Capability, load_capabilities
from router_model.agents.labels import Labels
from router_model.errors import Warn
from router_model.llm.client import Client, Endpoint
from router_model.llm.prompt import Prompt
from router_model.schema.request import Turn
from training.data.labels import renamed, without_outranked
from training.data.output import has_rows
from training.data.readers.records import ReadOptions
from training.data.rows import Row, stream_rows
from training.data.splits import unseen
from training.label.cache import open_cache
from training.label.examples import write_examples
from training.label.session import Session
from training.progress import Progress, rows_phrase

_TIMEOUT_S = 300  # a model on a CPU may read a long prompt for minutes


@dataclass(frozen=True)
class LabelOptions:
    cache: Path
    masked: bool
    limit: int | None  # rows
    examples: int  # for each agent that has none
    concurrency: int
    max_tokens: int


@dataclass(frozen=True)
class Backlog:
    agents: list[Capability]  # those that the model may choose
    rows: list[Row]  # with no label, or with that of an agent that was split
    labelled: int  # rows that need none, and are not sent
    without_examples: list[Capability]


def read_backlog(
    logs: Sequence[Path],
    agents: Path,
    rules: Path | None,
    out: Path | None,
    warn: Warn,
    options: ReadOptions,
) -> Backlog:
    """The rows that `out` already holds stay as they are, since a person may have mended them."""
    files = load_capabilities(agents, warn)
    labels = Labels(files)
    rows, kept = list(stream_rows(logs, warn, options)), []
    if out and has_rows(out):
        if out.suffix.lower() != ".jsonl":
            raise InputError(f"{out}: exists, and is no .jsonl file to add rows to. Name another.")
        kept = list(stream_rows([out], warn, ReadOptions(context_fields=options.context_fields)))
    today, done = renamed(rows, labels), renamed(kept, labels).rows
    labelled = [row for row in (*today.rows, *done) if row.agent]
    waiting = unseen(today.waiting, done)
    wanted = waiting + unseen([row for row in today.rows if not row.agent], labelled + waiting)
    wanted = [replace(row, by_model=True, feedback_at=None) for row in wanted]
    logged = {row.agent for row in labelled}
    # Offered beside out_of_scope, an agent that takes what is left would split that class.
    fallbacks = load_rules(rules).renamed(labels).fallback_agents if rules else set()
    offered = [one for one in files if one.examples or one.name not in fallbacks - logged]
    if not offered:
        raise InputError(f"{agents}: describes only agents that take what is left. Add the others.")
    return Backlog(
        agents=offered,
        rows=(wanted := without_outranked(wanted, labelled)),  # also in its masked form
        labelled=len(rows) - len(wanted),
        without_examples=[one for one in offered if not (one.examples or one.name in logged)],
    )


def label(
    backlog: Backlog, endpoint: Endpoint, options: LabelOptions, progress: Progress
) -> list[Row]:
    """Return model-labelled rows: the logged ones in their order, and then written examples."""
    if not (backlog.rows or backlog.labelled or options.examples):
        raise InputError("Give requests to label with --logs, or ask for examples with --examples.")
    if backlog.labelled:
        progress.info(f"Not sending {rows_phrase(backlog.labelled)} whose request has a label.")

    async def run() -> list[Row]:
        async with aclosing(Client(endpoint, options.max_tokens, _TIMEOUT_S)) as client:
            session = Session(client, answers, options.concurrency, progress)
            rows = backlog.rows[: options.limit]
            labelled = await _labels(rows, backlog.agents, session, options.masked) if rows else []
            return labelled + (
                await _examples(backlog, session, options) if options.examples else []
            )

    with open_cache(options.cache) as answers:
        try:
            return asyncio.run(run())
        except InputError as error:
            kept = f" The answers so far are in {options.cache}: run it again to go on."
            raise InputError(f"{error}{'' if answers.is_empty() else kept}") from error


async def _labels(
    rows: Sequence[Row], agents: Sequence[Capability], session: Session, masked: bool
) -> list[Row]:
    @cache
    def prompt_for(split_agent: str) -> Prompt:
        """A row of an agent that was split is offered only that agent's successors."""
        offered = [one for one in agents if not split_agent or split_agent in one.replaces]
        return Prompt(offered, masked=masked)

    def question_of(row: Row) -> str:
        return prompt_for(row.agent).question(row.turns, row.current_agent)

    async def ask(key: bytes, row: Row) -> str:
        agent = await prompt_for(row.agent).ask(question_of(row), session.reply)
        session.cache.put(key, agent)
        return agent

    keyed = [
        (prompt_for(one.agent).cache_key(question_of(one), session.model), one) for one in rows
    ]
    cached = {key: agent for key, _ in keyed if (agent := session.cache.get(key))}
    new = {key: partial(ask, key, row) for key, row in keyed if key not in cached}
    resumed = f" {len(cached):,} were answered before." if cached else ""
    info = session.progress.info
    info(f"Sending {len(new):,} different requests of {rows_phrase(len(rows))}.{resumed}")
    answers, failures = await session.answer_all(new, resumed=bool(cached))
    answers |= cached
    if failed := [f"{row.place}: got {failures[key]}." for key, row in keyed if key in failures]:
        if not answers:
            raise InputError(f"No row got a label. {failed[0]}")
        left_out = f"Left out {rows_phrase(len(failed))}, which a new run tries again."
        session.progress.warn(f"{failed[0]} {left_out}")
    done = [replace(row, agent=answers[key]) for key, row in keyed if key in answers]
    counts = Counter(row.agent for row in done).most_common()
    shown = ", ".join(f"{agent} {count:,}" for agent, count in counts[:20])
    info(f"Labelled {rows_phrase(len(done))}: {shown}{', ...' * (len(counts) > 20)}.")
    return done


async def _examples(backlog: Backlog, session: Session, options: LabelOptions) -> list[Row]:
    progress, count = session.progress, options.examples
    jobs = {
        agent.name: partial(
            write_examples, agent, backlog.agents, count, session, masked=options.masked
        )
        for agent in backlog.without_examples
    }
    if not jobs:
        progress.info("Every agent has examples or labelled rows, so none are written.")
        return []
    progress.info(f"Writing examples for {', '.join(jobs)}.")
    written, failures = await session.answer_all(jobs)
    for name in jobs:
        if name in failures:
            progress.warn(f'No examples for "{name}": got {failures[name]}.')
        elif len(written[name]) < count:
            progress.warn(f'Only {len(written[name])} of the examples for "{name}" differ.')
    if not written:
        raise InputError("No example was written. Try another --llm-model.")
    texts = ((name, text) for name in jobs for text in written.get(name, ()))
    return [Row((Turn(text),), name, by_model=True) for name, text in texts]
