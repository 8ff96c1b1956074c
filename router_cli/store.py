"""Commands on the decision store. The service may be running meanwhile."""

import sys
import time
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from typer import Option, Typer

from router_cli import parameters as shared
from router_cli.terminal import Terminal, print_text

_Store = Annotated[
    str, Option(envvar="REACH_STORE", help="The file or URL given to `serve --store`.")
]
_REPORT_S = 5

app = Typer()


@app.command("import")
def import_logs(
    model: shared.Model,
    logs: Annotated[list[Path], Option(help="A file or folder of requests. May repeat.")],
    store: _Store,
    more: shared.MoreLogs = None,
    fields: shared.Fields = None,
    labelled_by: shared.LabelledBy = "person",
    mask: Annotated[
        bool,
        Option(
            "--mask",
            envvar="REACH_MASK",
            help="Store no phone number, e-mail address or ID number.",
        ),
    ] = False,
) -> None:
    """Put requests, labelled or not, before the console's reviewers."""
    from router_model import InputError
    from router_model.bundle.reader import read_bundle
    from serving.store.database import open_store
    from serving.store.importing import Imported, import_rows
    from training.data.rows import stream_rows
    from training.tracking.sources import on_disk

    terminal, totals, reported = Terminal(), Imported(), time.monotonic()
    with on_disk(model) as folder:
        bundle = read_bundle(folder)
    layout = shared.layout(fields, labelled_by, bundle.context_fields)
    rows = stream_rows(shared.all_logs(logs, more), terminal.warn, layout)
    for totals in import_rows(open_store(store, create=True), bundle, rows, masked=mask):
        if time.monotonic() - reported > _REPORT_S:
            terminal.say(f"{totals.rows:,} requests read.")
            reported = time.monotonic()
    if not totals.rows:
        raise InputError("The logs hold no request. `reach-router check` says what it finds there.")
    held = totals.rows - totals.added
    print_text(
        f"Imported requests: {totals.added:,}. In the store already: {held:,}."
        f"\nNew labels by people: {totals.by_person:,}. By a model: {totals.by_model:,}."
        "\nTo label, run `reach-router serve` with this model and store, and open /console#groups."
    )


@app.command()
def export(
    store: _Store,
    form: Annotated[Literal["jsonl", "csv"], Option("--format", case_sensitive=False)] = "jsonl",
    since: Annotated[
        datetime | None, Option(help="Only labels given from this local time on.")
    ] = None,
    capabilities: Annotated[
        Path | None,
        Option(help="Capability files that rename, split or retire agents, if not yet in service."),
    ] = None,
    added: Annotated[
        bool, Option("--agents", help="Print the capability files of added agents instead.")
    ] = False,
) -> None:
    """Print the labelled requests, as a log to train on."""
    from router_model.agents.capabilities import load_capabilities
    from router_model.agents.labels import Labels
    from serving.store import agent_names, agents
    from serving.store.database import open_store
    from serving.store.export import as_lines, labelled_rows, left_out

    database = open_store(store)
    if added:
        sys.stdout.write(agents.export(database))
        return
    files = load_capabilities(capabilities, Terminal().warn) if capabilities else []
    names = Labels(files, earlier=agent_names.recall(database))
    sys.stdout.writelines(as_lines(labelled_rows(database, names, since), form))
    for message in left_out(database, names):
        Terminal().warn(message)


@app.command()
def forget(
    store: _Store,
    session: Annotated[str | None, Option(help="The `session_id` of the requests.")] = None,
    imported: Annotated[
        bool, Option("--imported", help="All that `import` added. Labels given since then stay.")
    ] = False,
) -> None:
    """Delete a session's decisions and labels, or all imported requests."""
    from router_model import InputError
    from serving.store.database import open_store
    from serving.store.decisions import delete_imported, delete_session

    if imported == (session is not None):
        raise InputError("Give either --session ID or --imported.")
    database = open_store(store)
    deleted = delete_imported(database) if session is None else delete_session(database, session)
    print_text(f"Deleted decisions: {deleted['decisions']:,}. Labels: {deleted['labels']:,}.")
