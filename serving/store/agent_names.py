"""What the agents' names meant when they were last in service, so that `export` needs no model."""

import json

from router_model import Router
from router_model.agents.labels import Labels
from router_model.bundle.contents import Agent
from serving.store.database import Connection, Store


def remember(connection: Connection, router: Router) -> None:
    names = router.policy.labels
    gone = sorted(names.unavailable())
    known = {*(agent.name for agent in router.agents), *router.policy.rules.agents, *gone}
    rows = [
        (
            name,
            json.dumps(names.aliases_of(name)),
            json.dumps([old for old in gone if name in names.successors(old)]),
            int(not names.is_retired(name)),
        )
        for name in names.agents_meant(known)
    ]
    connection.execute("DELETE FROM agent_names")
    connection.executemany("INSERT INTO agent_names VALUES (?, ?, ?, ?)", rows)


def recall(store: Store) -> Labels:
    with store.reading() as connection:
        rows = connection.execute("SELECT * FROM agent_names").fetchall()
    return Labels(
        Agent(name, aliases=json.loads(aliases), replaces=json.loads(replaces), enabled=enabled > 0)
        for name, aliases, replaces, enabled in rows
    )
