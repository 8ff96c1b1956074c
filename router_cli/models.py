"""The command that trains a model."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from router_cli import judging
from router_cli import parameters as shared
from router_cli.terminal import Terminal

app = Typer()


@app.command()
def train(
    out: Annotated[Path, Option(help="The folder to write the model to.")],
    more: shared.MoreLogs = None,
    logs: shared.Logs = None,
    agents: shared.Agents = None,
    rules: shared.Rules = None,
    validation: Annotated[
        Path | None, Option(help="Rows to calibrate on, in place of held-out ones.")
    ] = None,
    test: Annotated[Path | None, Option(help="Rows to measure the finished model on.")] = None,
    encoder: shared.Encoder = None,
    teacher: Annotated[
        str | None, Option(help="A larger encoder, which the small one learns from.")
    ] = None,
    unlabelled: Annotated[
        list[Path] | None, Option(help="Requests for the teacher to label. May repeat.")
    ] = None,
    seed: Annotated[int, Option(help="The same seed gives the same model.")] = 0,
    threshold: shared.Threshold = None,
    target_precision: Annotated[
        float | None,
        Option(help="Pick the threshold for this precision. Default: the champion's; 0 for none."),
    ] = None,
    misroute_cost: judging.MisrouteCost = None,
    out_of_scope_share: Annotated[
        float | None,
        Option(help="The share of traffic that fits no agent. Default: a random sample's, or 0.1."),
    ] = None,
    examples: Annotated[
        bool, Option(help="Keep the text of logged requests in the model, for explanations.")
    ] = False,
    fp32: Annotated[bool, Option("--fp32", help="Do not quantise the weights.")] = False,
    all_scripts: Annotated[
        bool, Option("--all-scripts", help="Keep scripts that the data does not use.")
    ] = False,
    fast_path: Annotated[
        bool, Option(help="Let the words alone answer easy requests, if that costs no accuracy.")
    ] = True,
    fields: shared.Fields = None,
    labelled_by: shared.LabelledBy = "person",
    context_fields: shared.ContextFields = None,
    report: shared.Report = None,
    as_json: shared.Json = False,
) -> None:
    """Fine-tune a router, export it, calibrate it, and record the run in MLflow."""
    from router_model import InputError
    from training.data.inputs import agents_of, read_training_data, read_unlabelled
    from training.options import Options

    options = Options(
        encoder=encoder,
        teacher=teacher,
        seed=seed,
        threshold=threshold,
        target_precision=target_precision,
        misroute_cost=misroute_cost,
        out_of_scope_share=out_of_scope_share,
        keep_examples=examples,
        precision="fp32" if fp32 else "int8",
        all_scripts=all_scripts,
        fast_path=fast_path,
    )
    if unlabelled and not teacher:
        raise InputError("--unlabelled needs --teacher, the larger encoder that labels those rows.")
    logs = shared.all_logs(logs, more)
    files = judging.files_of(
        logs, capabilities=agents, rules=rules, validation=validation, test=test
    )
    files |= {"unlabelled": unlabelled} if unlabelled else {}
    layout = shared.layout(fields, labelled_by, context_fields)
    by_people = replace(layout, by_model=False)
    with closing(Terminal()) as terminal:
        data, _ = read_training_data(logs, agents, rules, terminal.warn, layout)
        if validation:
            data = replace(data, validation=shared.labelled([validation], None, by_people))
        test_rows = shared.labelled([test], None, by_people) if test else []
        if teacher:
            known = [*data.rows, *data.example_rows, *data.validation, *test_rows]
            found = read_unlabelled(logs, unlabelled or (), known, terminal.warn, layout)
            data = replace(data, unlabelled=found)
        count = len(agents_of(data))

        # Only now, so that a mistake in a file is reported without the wait for these libraries.
        from training.pipeline.runs import training_run

        terminal.info(f"Learning {count:,} agents from {len(data.rows):,} rows.")
        result = training_run(data, test_rows, options, out, files, terminal)
        terminal.info(f"Wrote the model to {out}.")
    judging.print_result(result, report, as_json)
