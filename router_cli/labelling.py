"""The command that has a language model label logs."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from router_cli import parameters as shared
from router_cli.terminal import Terminal

LlmKeyEnv = Annotated[
    str | None, Option(help="The variable that holds the key. By default, REACH_LLM_API_KEY.")
]
LlmExtraBody = Annotated[
    str | None, Option(help="""JSON to add to each call, as '{"enable_thinking": false}'.""")
]

app = Typer()


@app.command()
def label(
    agents: Annotated[Path, Option(help="A capability file, or a folder of them.")],
    llm: Annotated[str, Option(help="An OpenAI-compatible URL, as http://localhost:11434/v1.")],
    llm_model: Annotated[str, Option(help="The name of the model there.")],
    more: shared.MoreLogs = None,
    logs: Annotated[
        list[Path] | None, Option("--logs", help="A file or folder of requests. May repeat.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="The JSON Lines file to add rows to. By default, standard output.")
    ] = None,
    llm_key_env: LlmKeyEnv = None,
    llm_extra_body: LlmExtraBody = None,
    mask: Annotated[
        bool, Option("--mask", help="Send no phone numbers, e-mail addresses or ID numbers.")
    ] = False,
    examples: Annotated[
        int, Option(min=0, max=200, help="Write this many examples for each agent that has none.")
    ] = 0,
    limit: Annotated[int | None, Option(min=1, help="Label only the first rows, to try.")] = None,
    concurrency: Annotated[int, Option(min=1, max=64, help="Requests in flight at once.")] = 4,
    max_tokens: Annotated[int, Option(min=1, help="The longest reply, with its reasoning.")] = 2048,
    cache: Annotated[
        Path, Option(help="Where answers are kept, so that a new run goes on from them.")
    ] = Path("label-cache.db"),
    rules: shared.Rules = None,
    fields: shared.Fields = None,
    labelled_by: shared.LabelledBy = "person",
    context_fields: shared.ContextFields = None,
) -> None:
    """Have your own language model label requests, from the capability files."""
    from router_model.llm.client import endpoint_of
    from training.data.output import check_output
    from training.label import job
    from training.label.work import add_rows, read_work

    terminal, paths = Terminal(), shared.all_logs(logs, more)
    endpoint = endpoint_of(llm, llm_model, llm_key_env, llm_extra_body)
    if out:
        check_output(out, paths)
    layout = shared.layout(fields, labelled_by, context_fields)
    work = read_work(paths, agents, rules, out, terminal.warn, layout)
    options = job.LabelOptions(cache, mask, limit, examples, concurrency, max_tokens)
    rows = job.label(work, endpoint, options, terminal)
    if out:
        add_rows(out, rows)
        terminal.info(f"Added {len(rows):,} model-labelled rows to {out}.")
    else:
        sys.stdout.writelines(f"{row.to_json()}\n" for row in rows)
