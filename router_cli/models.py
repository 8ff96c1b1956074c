"""Commands that train, calibrate and measure a model, and decide which one is in service."""

import sys
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from router_cli import parameters as shared
from router_cli.terminal import print_json, print_table, print_text, terminal
from training.evaluate import DEFAULT_TOLERANCE

if TYPE_CHECKING:
    from training.evaluate.criteria import Criteria
    from training.evaluate.gate import GateResult
    from training.pipeline.runs import Result


TargetPrecision = Annotated[
    float | None, Option(help="The precision to hold. Default: inherited; 0 for none.")
]
MisrouteCost = Annotated[
    float | None, Option(help="A wrong agent's worth in fallbacks. Default: inherited; 0 for none.")
]
_MAX_CHANGES_LISTED = 30
_SAMPLE_FIGURES = {
    "rows": "in the sample, on which these figures were measured too",
    "out_of_scope_share": "of them fit no agent",
    "first_is_right": "have the right first candidate",
    "confidence_before": "on average, before this calibration",
    "confidence_after": "on average, after it",
    "threshold": "the confidence from which the model decides",
    "coverage": "the share that the model decides",
    "routed_precision": "how often it is then right",
}


@dataclass(frozen=True)
class GateOptions:
    """What `evaluate`, `compare` and `promote` hold a model to."""

    must_pass: Annotated[
        list[Path] | None, Option(help="Labelled requests that may never go wrong. May repeat.")
    ] = None
    target_precision: TargetPrecision = None
    misroute_cost: MisrouteCost = None
    threshold: Annotated[
        float | None, Option(help="Judge at this threshold, not the model's own.")
    ] = None
    rules: Annotated[Path | None, Option(help="Judge with these rules, not the model's.")] = None
    agents: Annotated[
        Path | None, Option(help="Today's capability files, if agents have changed since training.")
    ] = None
    tolerance: Annotated[
        float, Option(help="The fall in accuracy that the gate puts down to noise.")
    ] = DEFAULT_TOLERANCE
    retire: Annotated[
        list[str] | None, Option(help="An agent that is meant to be gone. May repeat.")
    ] = None

    def criteria(self, logs: shared.Logs) -> "Criteria":
        from router_model import load_rules
        from router_model.agents.capabilities import load_capabilities
        from router_model.bundle.contents import Goal
        from training.data.inputs import read_labelled
        from training.evaluate.criteria import Criteria

        vital, by_people = self.must_pass, replace(logs.options, by_model=False)
        return Criteria(
            threshold=self.threshold,
            rules=load_rules(self.rules) if self.rules else None,
            capabilities=load_capabilities(self.agents, terminal.warn) if self.agents else (),
            goal=Goal(self.target_precision, self.misroute_cost),
            must_pass=read_labelled(vital, terminal.warn, by_people) if vital else (),
            tolerance=self.tolerance,
            retired=self.retire or (),
        )


def train(
    out: Annotated[Path, Option(help="The folder to write the model to.")],
    logs: shared.TrainingLogs,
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
    misroute_cost: MisrouteCost = None,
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
    report: shared.Report = None,
    as_json: shared.Json = False,
) -> None:
    """Fine-tune a router, export it, calibrate it, and record the run in MLflow."""
    from router_model import InputError
    from training.data.inputs import agents_of, read_labelled, read_training_data, read_unlabelled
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
    files = _files(logs.paths, capabilities=agents, rules=rules, validation=validation, test=test)
    files |= {"unlabelled": unlabelled} if unlabelled else {}
    by_people, warn = replace(logs.options, by_model=False), terminal.warn
    data, _ = read_training_data(logs.paths, agents, rules, warn, logs.options)
    if validation:
        data = replace(data, validation=read_labelled([validation], warn, by_people))
    test_rows = read_labelled([test], warn, by_people) if test else []
    if teacher:
        known = [*data.rows, *data.example_rows, *data.validation, *test_rows]
        found = read_unlabelled(logs.paths, unlabelled or (), known, warn, logs.options)
        data = replace(data, unlabelled=found)
    count = len(agents_of(data))

    # Only now, so that a mistake in a file is reported without the wait for these libraries.
    from training.pipeline.runs import training_run

    terminal.info(f"Learning {count:,} agents from {len(data.rows):,} rows.")
    with closing(terminal):
        result = training_run(data, test_rows, options, out, files, terminal)
    terminal.info(f"Wrote the model to {out}.")
    _print_result(result, report, as_json)


def calibrate(
    model: shared.Model,
    logs: shared.Logs,
    out: Annotated[Path, Option(help="The folder to write the calibrated model to.")],
    threshold: shared.Threshold = None,
    target_precision: TargetPrecision = None,
    misroute_cost: MisrouteCost = None,
    as_json: shared.Json = False,
) -> None:
    """Refit a model's confidence and threshold to a labelled random sample of traffic."""
    from training.data.inputs import read_labelled
    from training.options import Options
    from training.pipeline.recalibration import recalibrate
    from training.tracking.sources import opened

    options = Options(
        threshold=threshold, target_precision=target_precision, misroute_cost=misroute_cost
    )
    rows = read_labelled(logs.paths, terminal.warn, logs.options)
    with opened(model) as (folder, bundle):
        figures = recalibrate(folder, bundle, rows, options, out, terminal)
    terminal.info(f"Wrote the model to {out}.")
    if as_json:
        print_json(figures)
    else:
        lines = [
            (name, f"{value:,}" if name == "rows" else f"{value:.3f}", _SAMPLE_FIGURES[name])
            for name, value in figures.items()
            if value is not None
        ]
        print_table(("figure", "value", ""), lines)


def evaluate(
    model: shared.Model,
    logs: shared.Logs,
    gate: GateOptions,
    report: shared.Report = None,
    as_json: shared.Json = False,
) -> None:
    """Measure a model on labelled rows, and record the run in MLflow."""
    from training.data.inputs import read_usable

    files = _files(logs.paths, model=model, capabilities=gate.agents, rules=gate.rules)
    rows, criteria = read_usable(logs.paths, terminal.warn, logs.options), gate.criteria(logs)

    from training.pipeline.runs import evaluation_run
    from training.tracking.sources import load

    _print_result(evaluation_run(load(model), rows, criteria, files, terminal), report, as_json)


def compare(
    old: shared.Model,
    new: shared.Model,
    logs: shared.Logs,
    gate: GateOptions,
    as_json: shared.Json = False,
) -> None:
    """Set two models side by side, on rows that neither trained on."""
    from training.data.inputs import read_labelled

    rows, criteria = read_labelled(logs.paths, terminal.warn, logs.options), gate.criteria(logs)

    from training.evaluate.gate import run_gate
    from training.tracking.sources import load

    _print_gate(run_gate(load(old), load(new), rows, terminal, criteria), as_json)


def promote(
    *,
    model: Annotated[
        Path | None, Argument(help="A folder or a registered version. Default: the latest one.")
    ] = None,
    logs: shared.Logs,
    gate: GateOptions,
    as_json: shared.Json = False,
) -> None:
    """Make a model the champion, if it passes the gate. Exits with 1 if it does not."""
    from training.data.inputs import read_labelled

    rows, criteria = read_labelled(logs.paths, terminal.warn, logs.options), gate.criteria(logs)

    from training.pipeline import runs

    done = runs.promote(model, rows, criteria, _files(logs.paths), terminal)
    _print_gate(done.gate, as_json, previous=done.previous, champion=done.champion)
    if not as_json:
        passed = f"Version {done.champion} is the champion."
        print_text(passed if done.gate.passed else "Not promoted.")
    raise Exit(0 if done.gate.passed else 1)


def rollback() -> None:
    """Give the alias `champion` back to the last version that had it and still exists."""
    from training.tracking.registry import registry

    with registry() as models:
        version = models.roll_back()
    print_text(f"Version {version} is the champion again.")


def _files(logs: list[Path], **others: Path | None) -> dict[str, list[Path]]:
    return {"logs": logs} | {name: [path] for name, path in others.items() if path}


def _print_result(result: "Result", page: Path | None, as_json: bool) -> None:
    from training.evaluate.metrics import MEANINGS, shown

    report = result.report
    if as_json:
        print_json(report.to_dict() | {"run_id": result.run_id})
    else:
        print_text(report.evaluation.basis)
        measured = [(name, value) for name, value in report.metrics.items() if value is not None]
        if figures := [(name, shown(name, value), MEANINGS[name]) for name, value in measured]:
            print_table(("figure", "value", ""), figures)
    if page:
        page.parent.mkdir(parents=True, exist_ok=True)
        page.write_text(report.page, encoding="utf-8")
    sys.stdout.flush()
    verdict = report.verdict.lines(report.headline) if report.verdict else [report.headline]
    for line in filter(None, [report.traffic_note, *verdict, result.way_to_report]):
        terminal.info(line)


def _print_gate(gate: "GateResult", as_json: bool, **versions: str | None) -> None:
    if as_json:
        print_json(gate.to_dict() | versions)
        return
    if found := gate.comparison:
        print_text(f"{found.old_version} against {found.new_version}, on {found.rows:,} rows.")
        print_table(("figure", "old", "new", "change", "95% interval"), found.table())
        if worse := [(agent.name, agent.rows, *agent.totals) for agent in found.worse_agents]:
            print()
            print_table(("got worse", "rows", "right before", "right now"), worse)
        if changes := [
            (row.effect, row.text[:200], row.label, row.old_agent or "-", row.new_agent or "-")
            for row in found.changes[:_MAX_CHANGES_LISTED]
        ]:
            print_text(f"\nRequests that changed agent: {len(found.changes):,}. --json lists all.")
            print_table(("", "request", "label", "old", "new"), changes)
        print()
    print_text("\n".join(gate.lines()))
