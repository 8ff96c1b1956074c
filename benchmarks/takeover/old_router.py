"""A routing prompt that is wrong on a tenth of the rows, mostly between similar agents."""

import random
from collections.abc import Sequence

from sklearn.feature_extraction.text import TfidfVectorizer

from router_model.schema.identity import clipped
from training.data.rows import Row

WRONG, TO_A_SIMILAR_AGENT, SIMILAR_AGENTS = 0.1, 0.8, 3


def old_choices(train: Sequence[Row], rows: Sequence[Row]) -> dict[str, str]:
    """Return its choice by each row's text, as the prompt holds it. A text fixes its choice."""
    names = sorted({row.agent for row in train})
    documents = [" ".join(row.text for row in train if row.agent == name) for name in names]
    vectors = TfidfVectorizer(sublinear_tf=True).fit_transform(documents)
    nearest = (-(vectors @ vectors.T).toarray()).argsort(axis=1)[:, 1:]
    choices = {}
    for row in rows:
        chance, others = random.Random(row.text), nearest[names.index(row.agent)].tolist()
        is_wrong, is_near = chance.random() < WRONG, chance.random() < TO_A_SIMILAR_AGENT
        other = names[chance.choice(others[:SIMILAR_AGENTS] if is_near else others)]
        choices[clipped(row.text)] = other if is_wrong else row.agent
    return choices
