"""Commands on the decision store. The service may be running meanwhile."""

import sys
from datetime import datetime
from typing import Annotated, Literal

from typer import Option, Typer

from router_cli.terminal import print_text

_Store = Annotated[
    str, Option(envvar="REACH_STORE", help="The file or URL given to `serve --store`.")
]

app = Typer()


@app.command()
def export(
    store: _Store,
    form: Annotated[Literal["jsonl", "csv"], Option("--format", case_sensitive=False)] = "jsonl",
    since: Annotated[
        datetime | None, Option(help="Only labels given from this local time on.")
    ] = None,
    added: Annotated[
        bool, Option("--agents", help="Print the capability files of added agents instead.")
    ] = False,
) -> None:
    """Print the labels that people gave, as a log to train on."""
    from serving.store import agents, labels
    from serving.store.database import open_store

    database = open_store(store)
    lines = [agents.export(database)] if added else labels.export(database, form, since)
    sys.stdout.writelines(lines)


@app.command()
def forget(
    store: _Store, session: Annotated[str, Option(help="The `session_id` of the requests.")]
) -> None:
    """Delete a session's decisions and labels."""
    from serving.store.database import open_store
    from serving.store.decisions import delete_session

    deleted = delete_session(open_store(store), session)
    print_text(f"Deleted decisions: {deleted['decisions']:,}. Labels: {deleted['labels']:,}.")
