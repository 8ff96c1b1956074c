"""Agents that the model cannot tell apart, with the requests that show it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from router_model.agents.examples import Examples
from router_model.model.head import Head, class_centroids
from training.calibrate.held_out import Fold
from training.evaluate.outcomes import excerpt

_SHOWN = 8
_MIN_CONFUSIONS = 3
_MIXED_SHARE = 0.15  # of the two agents' held-out rows
_ALIKE = 0.75  # cosine between the centroids of two agents

_Pair = tuple[int, int]


def overlap_warnings(
    names: Sequence[str],
    folds: Sequence[Fold],
    head: Head,
    exemplars: Examples,
) -> list[str]:
    found = dict(_confused(folds))
    for pair, texts in _alike(head, exemplars):
        found.setdefault(pair, texts)
    warnings = [
        f'"{names[first]}" and "{names[second]}" overlap: '
        + ", ".join(f'"{excerpt(text)}"' for text in list(dict.fromkeys(texts))[:3])
        + " could go to either. If they do one job, list one under the other's `aliases`."
        for (first, second), texts in list(found.items())[:_SHOWN]
    ]
    if len(found) > _SHOWN:
        warnings.append(f"... and {len(found) - _SHOWN:,} more pairs of agents overlap.")
    return warnings


def _confused(folds: Sequence[Fold]) -> Iterator[tuple[_Pair, list[str]]]:
    """Return pairs whose held-out rows go to each other."""
    cases = [(fold, case) for fold in folds for case in fold.cases]
    rows = Counter(case.agent for _, case in cases)
    confusions: defaultdict[_Pair, list[str]] = defaultdict(list)
    for fold, case in cases:
        prediction = fold.predict(case)
        chosen = int(prediction.probabilities.argmax())
        if case.agent is not None and chosen != case.agent:
            confusions[min(chosen, case.agent), max(chosen, case.agent)].append(prediction.ask)
    for pair, texts in sorted(confusions.items(), key=lambda entry: -len(entry[1])):
        if len(texts) >= max(_MIN_CONFUSIONS, _MIXED_SHARE * (rows[pair[0]] + rows[pair[1]])):
            yield pair, texts


def _alike(head: Head, exemplars: Examples) -> Iterator[tuple[_Pair, list[str]]]:
    """Yield the pairs whose exemplars lie together after training, which needs no held-out rows.

    Agents that never share a context, as two tenants' do not, are told apart by it.
    """
    contexts = defaultdict(set)
    for exemplar in exemplars:
        if exemplar.kind == "log":
            contexts[exemplar.agent].add(exemplar.context)
    means = class_centroids(head.exemplars, head.exemplar_agents, len(head.centroids))
    cosines = np.triu(means @ means.T, 1)
    pairs = [(int(row), int(column)) for row, column in np.argwhere(cosines >= _ALIKE)]
    for pair in sorted(pairs, key=lambda pair: -cosines[pair]):
        first, second = (contexts[agent] for agent in pair)
        if first and second and first.isdisjoint(second):
            continue
        own = np.flatnonzero(np.isin(head.exemplar_agents, pair))
        torn = own[np.argsort(-(head.exemplars[own] @ means[list(pair)].T).min(axis=1))]
        yield pair, [exemplars[index].original for index in torn]
