"""Commands that use a model."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from router_cli import parameters as shared
from router_cli.terminal import print_json, print_table, print_text, print_with_progress, terminal

if TYPE_CHECKING:
    from router_model import Decision, Explanation


def route(
    model: shared.Model,
    text: Annotated[str | None, Argument(help="The request.")] = None,
    requests: Annotated[
        Path | None, Option("--input", help="A file of requests. Prints one JSON line for each.")
    ] = None,
    top_k: Annotated[int | None, Option(help="How many candidates to list. Default: 3.")] = None,
    explain: Annotated[bool, Option("--explain", help="Say why.")] = False,
    split: Annotated[bool, Option("--split", help="Decide each part of the request.")] = False,
    current_agent: Annotated[
        str | None,
        Option(help="Who has the conversation now. With --input, for rows that name nobody."),
    ] = None,
    context: Annotated[
        str | None, Option(help="""The request's context, as '{"tenant": "bank"}'.""")
    ] = None,
    rules: shared.Rules = None,
    threshold: shared.Threshold = None,
    fields: shared.Fields = None,
    workers: Annotated[
        int | None, Option(min=1, max=256, help="Processes for --input. Default: one a core.")
    ] = None,
    ray: Annotated[
        str | None, Option(help="Route --input on the Ray cluster at this address.")
    ] = None,
    as_json: shared.Json = False,
) -> None:
    """Decide one request, or every row of a file."""
    from router_model import InputError, RouteRequest
    from training.batch import RouteJob, route_locally, route_on_ray
    from training.data.readers.records import ReadOptions, decoded
    from training.data.rows import read_requests
    from training.tracking.sources import on_disk

    if (text is None) == (requests is None):
        raise InputError("Give either the request's text, or a file of requests with --input.")
    if context and requests:
        raise InputError("--context is for one request. Give a file's rows their own.")
    with on_disk(model) as folder:
        job = RouteJob(folder, rules, threshold, top_k, explain, split, current_agent)
        if requests:
            rows = read_requests(requests, terminal.warn, ReadOptions(fields or ()))
            lines = route_on_ray(job, rows, ray) if ray else route_locally(job, rows, workers)
            print_with_progress(lines)
            return
        body = {"text": text, "context": decoded(context)}
        decision = job.decide(job.router(), RouteRequest.parse(body))
    if as_json:
        print_json(decision.to_dict())
    else:
        _print_decision(decision)


def serve(
    context: Context,
    model: Annotated[
        Path | None, Argument(help="A folder or models:/NAME@ALIAS to follow, or REACH_MODEL.")
    ] = None,
    host: Annotated[str | None, Option(help="Default: 127.0.0.1.")] = None,
    port: Annotated[int | None, Option(help="Default: 8080.")] = None,
    workers: Annotated[int | None, Option(help="Processes. Default: one a core, up to 8.")] = None,
    rules: Annotated[Path | None, Option(help="Replaces the model's own rules.")] = None,
    agents: Annotated[
        Path | None, Option(help="Capability files to follow: add, rename or disable agents.")
    ] = None,
    threshold: shared.Threshold = None,
    store: Annotated[
        str | None, Option(help="Record decisions and feedback in this file, or PostgreSQL URL.")
    ] = None,
    retention_days: Annotated[
        float | None, Option(help="Keep decisions so long. Default: 30.")
    ] = None,
    mask: Annotated[
        bool, Option("--mask", help="Store and send no phone number, e-mail address or ID.")
    ] = False,
    shadow: Annotated[
        Path | None, Option(help="A second model that scores the same traffic.")
    ] = None,
    llm: Annotated[
        str | None, Option(help="An OpenAI-compatible URL, for what no model or rule decides.")
    ] = None,
    llm_model: Annotated[str | None, Option(help="The name of the model there.")] = None,
    llm_key_env: shared.LlmKeyEnv = None,
    llm_extra_body: shared.LlmExtraBody = None,
    llm_timeout_ms: Annotated[float | None, Option(help="Its time limit. Default: 5000.")] = None,
    llm_per_minute: Annotated[int | None, Option(help="Most calls to it. Default: 600.")] = None,
    llm_concurrency: Annotated[
        int | None, Option("--concurrency", help="Most calls to it at once. Default: 16.")
    ] = None,
    llm_max_tokens: Annotated[
        int | None, Option("--max-tokens", help="Its longest reply. Default: 2048.")
    ] = None,
    trust_target: Annotated[
        bool, Option("--trust-target", help="Let a body sent to /gateway name its own agent.")
    ] = False,
    no_auth: shared.NoAuth = False,
) -> None:
    """Answer POST /route. Settings also come from REACH_* environment variables."""
    from serving import server
    from serving.runtime.settings import Settings
    from training.tracking.sources import on_disk

    # The parameters are named like the settings. A flag that is off defers to the environment.
    given = {name: value for name, value in context.params.items() if value is not False}
    settings = Settings.load(**given)
    with ExitStack() as stack:
        folders = {
            name: stack.enter_context(on_disk(source, following=True))
            for name, source in (("model", settings.model), ("shadow", settings.shadow))
            if source
        }
        server.serve(settings.model_copy(update=folders))


def _print_decision(decision: "Decision") -> None:
    source = f'rule "{decision.rule}"' if decision.rule else decision.source
    cause = f"by {source}: {decision.reason}" if decision.agent else decision.reason
    print_text(f"{decision.agent or 'no agent'}  ({cause})")
    if decision.candidates:
        ranking = [(top.agent, f"{top.confidence:.3f}") for top in decision.candidates]
        print_table(("candidate", "confidence"), ranking)
    if decision.parts:
        parts = [
            (part.text, part.agent or "", part.source, f"{part.confidence:.3f}")
            for part in decision.parts
        ]
        print_table(("part", "agent", "source", "confidence"), parts)
    if decision.explanation:
        _print_explanation(decision.explanation)


def _print_explanation(explanation: "Explanation") -> None:
    print_text(explanation.why)
    for stretch in filter(str.strip, explanation.ask.splitlines()):
        print_text(f"Ask: {stretch}")
    if explanation.words:
        print_text("Words that mattered: " + ", ".join(item.word for item in explanation.words))
    if explanation.nearest:
        nearest = [
            (row.text or "(a logged request)", row.agent, f"{row.similarity:.2f}")
            for row in explanation.nearest
        ]
        print_table(("nearest example", "agent", "similarity"), nearest)
    if explanation.rules:
        tried = [(row.rule, row.agent, "yes" if row.matched else "no") for row in explanation.rules]
        print_table(("rule tried", "agent", "matched"), tried)
