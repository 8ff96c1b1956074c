"""Agents that the model cannot tell apart, with the requests that show it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from router_model.model.calibration import Calibration
from router_model.model.head import Head, mean_directions
from training.calibrate.folds import Case
from training.fit.examples import Lesson

_SHOWN = 8
_MIN_MIX_UPS = 3
_MIXED_SHARE = 0.15  # of the two agents' held-out rows
_ALIKE = 0.75  # cosine between the centres of two agents

_Pair = tuple[int, int]


def overlap_warnings(
    names: Sequence[str],
    cases: Sequence[Case],
    calibration: Calibration,
    head: Head,
    examples: Sequence[Lesson],
) -> list[str]:
    found = dict(_mixed_up(cases, calibration))
    for pair, texts in _alike(head, examples):
        found.setdefault(pair, texts)
    warnings = [
        f'"{names[first]}" and "{names[second]}" overlap: '
        + ", ".join(f'"{" ".join(text.split())[:70]}"' for text in list(dict.fromkeys(texts))[:3])
        + " could go to either. Merge them, or add examples and not_good_at lines that part them."
        for (first, second), texts in list(found.items())[:_SHOWN]
    ]
    if len(found) > _SHOWN:
        warnings.append(f"... and {len(found) - _SHOWN:,} more pairs of agents overlap.")
    return warnings


def _mixed_up(cases: Sequence[Case], calibration: Calibration) -> Iterator[tuple[_Pair, list[str]]]:
    """Pairs whose held-out rows go to each other."""
    rows = Counter(case.agent for case in cases)
    mix_ups: defaultdict[_Pair, list[str]] = defaultdict(list)
    for case in cases:
        chosen = int(case.chances(calibration).argmax())
        if case.agent is not None and chosen != case.agent:
            mix_ups[min(chosen, case.agent), max(chosen, case.agent)].append(case.row.text)
    for pair, texts in sorted(mix_ups.items(), key=lambda entry: -len(entry[1])):
        if len(texts) >= max(_MIN_MIX_UPS, _MIXED_SHARE * (rows[pair[0]] + rows[pair[1]])):
            yield pair, texts


def _alike(head: Head, examples: Sequence[Lesson]) -> Iterator[tuple[_Pair, list[str]]]:
    """Pairs whose examples lie together even after training. This needs no held-out rows."""
    means = mean_directions(head.examples, head.example_agents, len(head.centres))
    cosines = np.triu(means @ means.T, 1)
    pairs = [(int(first), int(second)) for first, second in np.argwhere(cosines >= _ALIKE)]
    for pair in sorted(pairs, key=lambda pair: -cosines[pair]):
        own = np.flatnonzero(np.isin(head.example_agents, pair))
        torn = own[np.argsort(-(head.examples[own] @ means[list(pair)].T).min(axis=1))]
        yield pair, [examples[at].original for at in torn]
