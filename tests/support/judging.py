"""Labelled rows of the tiny world, and the tiny model with its agents changed."""

import random
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from router_model.bundle.contents import Agent
from router_model.config.document import document_from
from router_model.model.confidence import Prediction
from router_model.rules.loading import parse_rules
from router_model.rules.policy import Policy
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


class FixedScores:
    """A model whose probabilities are a function of the text and the context."""

    traffic = None

    def __init__(self, probabilities_of, *context_fields):
        self.probabilities_of = probabilities_of
        self.context = SimpleNamespace(values=context_fields)

    def predict(self, turns, current=None, context=()):
        text = turns[-1].text
        return Prediction(np.array(self.probabilities_of(text, context), float), text, "encoder")


def by_topic(bundle):
    """The tiny model, were it always right, and from 90% to 99.9% sure."""

    def probabilities(text, context):
        hits = np.array([len({*text.split()} & {*words}) for words in tiny.TOPICS.values()])
        return hits / max(1, hits.sum()) * random.Random(text).uniform(0.9, 0.999)

    return replace(bundle, model=FixedScores(probabilities))


def simulated(bundle, chosen, confidence, labels, agents=9):
    """A model of numbered agents, and rows. For each row it has `chosen`, at a `confidence`."""

    def probabilities(text, context):
        at = int(text.split()[-1])
        rest = (1 - confidence[at]) / agents / 10
        return np.where(np.arange(agents) == chosen[at], confidence[at], rest)

    named = tuple(Agent(f"agent {number}") for number in range(agents))
    names = [*(agent.name for agent in named), "out_of_scope"]  # a label of -1
    given = [Row((Turn(f"request {at}"),), names[label]) for at, label in enumerate(labels)]
    model = FixedScores(probabilities)
    return replace(bundle, model=model, agents=named, policy=Policy()), given
