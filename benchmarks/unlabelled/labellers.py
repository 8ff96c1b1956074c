"""Simulated labellers, who know each row's true label, at the console's own queries."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean

from benchmarks.cases import rows_of
from benchmarks.unlabelled.case import NAMES, described, store_with, top_1, traffic, trained
from router_model import Router
from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.bundle.contents import Bundle
from router_model.bundle.reader import read_bundle
from serving.console.labelling.groups import groups
from serving.console.labelling.review import review_queue
from serving.console.labelling.search import search, similar
from serving.console.labelling.view import Json, View
from serving.store import labels
from serving.store.database import Connection, Store
from serving.store.embeddings import candidates_of
from serving.store.export import as_lines, labelled_rows
from training.data.rows import Row

_ACTIONS = 100
_QUEUE_LABELS = 301
_PAGE = 8
_WRONG_SHARE = 0.2
# Intents that no agent has, each with the word that one would search for.
_NEW_SUBJECTS = {"oil_change_when": "oil", "lost_luggage": "luggage", "credit_score": "score"}
_NEW_ROWS = 40


def _unlabelled(rows: Sequence[Row]) -> list[Row]:
    return [replace(row, agent="") for row in rows]


def _give(connection: Connection, member: Json, agent: str, *, sampled: bool = False) -> None:
    stored = labels.find_request(connection, member["decision_id"])
    labels.add(connection, stored, labels.Label(agent, sampled=sampled), member["decision_id"])


def _trained_on_export(store: Store, bundle: Bundle, scratch: Path) -> Bundle:
    lines = as_lines(labelled_rows(store, bundle.policy.labels), "jsonl")
    (file := scratch / "labels.jsonl").write_text("".join(lines), "utf-8")
    return trained([file], scratch / "model")


def accept_groups(store: Store, bundle: Bundle, truth: dict[str, str]) -> dict[str, float]:
    """Each action gives the first group its commonest label. No stray is unticked."""
    right, proposed = [], []
    with store.writing() as connection:
        for _ in range(_ACTIONS):
            if not (found := groups(View(connection, bundle), 1)):
                break
            members = found[0]["members"]
            [(agent, _)] = Counter(truth[member["text"]] for member in members).most_common(1)
            proposed.append(agent == found[0]["proposal"])
            for member in members:
                _give(connection, member, agent)
                right.append(truth[member["text"]] == agent)
    return {"labels": len(right), "right": mean(right), "proposals": mean(proposed)}


def by_group(data: Path, scratch: Path) -> dict[str, float]:
    rows, bundle = traffic(data), read_bundle(described())
    store = store_with(_unlabelled(rows), scratch)
    figures = accept_groups(store, bundle, {row.text: row.agent for row in rows})
    after = _trained_on_export(store, bundle, scratch)
    return figures | {"before": top_1(bundle, data), "top1": top_1(after, data)}


def follow_queue(store: Store, bundle: Bundle, truth: dict[str, str]) -> dict[str, float]:
    given: list[str] = []
    with store.writing() as connection:
        while len(given) < _QUEUE_LABELS:
            for card in review_queue(View(connection, bundle), _PAGE):
                for member in card["members"]:
                    given.append(truth[member["text"]])
                    _give(connection, member, given[-1], sampled=card["kind"] == "sample")
    counts = [given[:_QUEUE_LABELS].count(name) for name in NAMES]
    return {"fewest": min(counts), "most": max(counts)}


def in_queue_order(data: Path, scratch: Path) -> dict[str, float]:
    rows = traffic(data)
    store = store_with(_unlabelled(rows), scratch)
    return follow_queue(store, read_bundle(described()), {row.text: row.agent for row in rows})


def wrong_model(data: Path, scratch: Path) -> dict[str, float]:
    """Its mistakes are plausible ones: the likeliest wrong label, by the descriptions."""
    bundle, rows = read_bundle(described()), traffic(data)
    router = Router(bundle)
    wrong = set(random.Random(0).sample(range(len(rows)), round(_WRONG_SHARE * len(rows))))

    def mistaken(row: Row) -> str:
        return next(name for name, _ in candidates_of(router.route(row.text)) if name != row.agent)

    guessed = [
        replace(row, agent=mistaken(row) if index in wrong else row.agent, by_model=True)
        for index, row in enumerate(rows)
    ]
    store = store_with(guessed, scratch)
    with store.reading() as connection:
        cards = [
            one for one in review_queue(View(connection, bundle), 133) if one["kind"] != "sample"
        ]
    mislabelled = {rows[index].text for index in wrong}
    top1 = top_1(_trained_on_export(store, bundle, scratch), data)
    return {
        "top1": top1,
        "gain": top1 - (1 - _WRONG_SHARE),
        "disputed": mean(one["members"][0]["text"] in mislabelled for one in cards),
    }


def find_subject(view: View, word: str, wanted: set[str]) -> float:
    """From one match of a search, ask three times for more like these. Return the share found."""
    shown = [one for one in search(view, word)["members"] if one["text"] in wanted][:1]
    for _ in range(3):
        ticked = [member["shape"] for member in shown if member["text"] in wanted]
        shown += similar(replace(view, skipped=[one["shape"] for one in shown]), ticked, word)
    return len(wanted & {member["text"] for member in shown}) / len(wanted)


def new_subjects(data: Path, scratch: Path) -> dict[str, float]:
    """Forty requests on each subject lie among the others."""
    everything = rows_of(data / "clinc150" / "train.jsonl")
    own = {name: [row for row in everything if row.agent == name] for name in _NEW_SUBJECTS}
    texts = {row.text for rows in own.values() for row in rows}
    added = [row for rows in own.values() for row in rows[:_NEW_ROWS]]
    others = [row for row in traffic(data) if row.agent != OUT_OF_SCOPE or row.text not in texts]
    with store_with(_unlabelled(others + added), scratch).reading() as connection:
        view = View(connection, read_bundle(described()))
        found = [
            find_subject(view, word, {row.text for row in own[name][:_NEW_ROWS]})
            for name, word in _NEW_SUBJECTS.items()
        ]
    return {"found": min(found)}
