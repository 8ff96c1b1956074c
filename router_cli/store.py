"""Commands on the decision store. The service may be running meanwhile."""

import sys
import time
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from router_cli import parameters as shared
from router_cli.terminal import print_text, terminal

_STORE = Option(envvar="REACH_STORE", help="The file or URL given to `serve --store`.")
_Store = Annotated[str, _STORE]
_REPORT_S = 5


def import_(
    model: shared.Model,
    logs: shared.Logs,
    store: _Store,
    mask: Annotated[
        bool,
        Option(
            "--mask",
            envvar="REACH_MASK",
            help="Store no phone number, e-mail address or ID number, now or later.",
        ),
    ] = False,
) -> None:
    """Put requests, labelled or not, before the console's reviewers."""
    from router_model import InputError
    from serving.store.database import open_store
    from serving.store.importing import Imported, import_rows
    from training.data.rows import stream_rows
    from training.tracking.sources import load

    bundle, totals, reported = load(model), Imported(), time.monotonic()
    options = replace(logs.options, context_fields=bundle.context_fields)
    rows = stream_rows(logs.paths, terminal.warn, options)
    with closing(open_store(store, create=True)) as database:
        for totals in import_rows(database, bundle, rows, masked=mask):
            if time.monotonic() - reported > _REPORT_S:
                terminal.info(f"{totals.rows:,} requests read.")
                reported = time.monotonic()
    if not totals.rows:
        raise InputError("The logs hold no request. `reach-router check` says what it finds there.")
    if totals.forgotten:
        terminal.warn(f"Left out {totals.forgotten:,} rows of sessions or users that were deleted.")
    known = totals.rows - totals.added - totals.forgotten
    page = "switch" if options.by_model else "groups"
    print_text(
        f"Imported requests: {totals.added:,}. In the store already: {known:,}."
        f"\nNew labels by people: {totals.by_person:,}. By a model: {totals.by_model:,}."
        f"\nTo label, run `reach-router serve` with this model and store, and open /console#{page}."
    )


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
    from serving.store import agents
    from serving.store.database import open_store
    from serving.store.export import as_lines, labelled_rows, left_out

    database = open_store(store)
    if added:
        sys.stdout.write(agents.export(database))
        return
    files = load_capabilities(capabilities, terminal.warn) if capabilities else []
    names = Labels(files).after(agents.recall_names(database))
    sys.stdout.writelines(as_lines(labelled_rows(database, names, since), form))
    for message in left_out(database, names):
        terminal.warn(message)


def forget(
    store: Annotated[str | None, _STORE] = None,
    config: Annotated[
        Path | None, Option(help="A gateway's configuration, to delete a user there as well.")
    ] = None,
    user: Annotated[str | None, Option(help="The `user_id` of the requests.")] = None,
    session: Annotated[str | None, Option(help="The `session_id` of the requests.")] = None,
    imported: Annotated[
        bool, Option("--imported", help="All that `import` added. Labels given since then stay.")
    ] = False,
) -> None:
    """Delete the texts of a user or a session, or all imported requests."""
    from router_model import InputError
    from serving.store import decisions
    from serving.store.database import open_store

    if [bool(user), bool(session), imported].count(True) != 1:
        raise InputError("Give one of --user ID, --session ID and --imported.")
    if not (store or config) or (config and not user):
        raise InputError("Give --store FILE, or with --user a gateway's --config FILE.")
    if store:
        with closing(open_store(store)) as database:
            if given := user or session:
                deleted = decisions.forget(database, "user_id" if user else "session_id", given)
            else:
                deleted = decisions.delete_imported(database)
        print_text(f"Deleted decisions: {deleted['decisions']:,}. Labels: {deleted['labels']:,}.")
    if config and user:
        _forget_in_gateway(config, user)


def _forget_in_gateway(config: Path, user: str) -> None:
    from agent_reach.gateway.runtime.deletion import forget_user
    from router_model import InputError

    done = forget_user(config, user)
    counts = ", ".join(f"{table} {count:,}" for table, count in done["deleted"].items())
    print_text(f"Deleted in the gateway: {counts}. In its routing service: {done['router']}.")
    if done["unfinished"]:
        terminal.warn(
            f"{done['unfinished']:,} of the user's tasks had not ended. A running gateway stores "
            "them again when they do: use DELETE /v1/users/{id} there."
        )
    if done["error"]:
        raise InputError(done["error"])
