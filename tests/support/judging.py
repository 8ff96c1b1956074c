"""Labelled rows of the tiny world, and the tiny model with its agents changed."""

from dataclasses import replace

from router_model.config.document import document_from
from router_model.rules.loading import parse_rules
from router_model.schema.request import Turn
from tests.support import tiny
from training.data.rows import Row


def rows(count, seed, **marks):
    lines = enumerate(tiny.rows(count, seed), 1)
    return [
        Row((Turn(line["text"]),), line["agent"], place=f"test.jsonl, line {number}", **marks)
        for number, line in lines
    ]


def new_rows(count, seed, **marks):
    """The tiny world is small, so some rows of another seed repeat the tiny model's logs."""
    logged = {line["text"] for line in tiny.rows(120)}
    fresh = [row for row in rows(2 * count, seed, **marks) if row.text not in logged]
    return [row for agent in tiny.TOPICS for row in [r for r in fresh if r.agent == agent][:count]]


def relabelled(given, **labels):
    return [replace(row, agent=labels.get(row.agent, row.agent)) for row in given]


def with_rules(bundle, *rules):
    return bundle.overridden(parse_rules(document_from({"rules": list(rules)}, "rules")), None)


def pinned(word, agent):
    match = [{"field": "text", "word": word}]
    return {"name": word, "agent": agent, "pinned": True, "match": match}


def another(bundle, **changes):
    """The same weights, as if from another training."""
    return replace(bundle, manifest=replace(bundle.manifest, model_version="another"), **changes)
