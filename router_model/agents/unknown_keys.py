"""Warnings for the keys of a capability file that nothing reads."""

import difflib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from router_model.agents.other_formats import READ_KEYS, entries_of, is_foreign
from router_model.config.document import Node, suggestion

Warn = Callable[[str], None]

_OTHERS_THRESHOLDS = ("confidence_threshold", "score_threshold")  # on a scale that is not ours


def warn_of_unknown_keys(roots: Sequence[Node], known: Collection[str], warn: Warn) -> None:
    """Warn once for each key, however many agents have it."""
    places = defaultdict(list)
    for root in roots:
        for key, node, hint in _unknown(root, known):
            places[key, hint].append(node.place)
    for (key, hint), (first, *others) in places.items():
        also = f", here and in {len(others):,} more" if others else ""
        warn(f'{first}: "{key}" is ignored{also}. {hint}')


def _unknown(root: Node, known: Collection[str]) -> Iterator[tuple[str, Node, str]]:
    if isinstance(root.value, dict) and "agents" in root.value:
        for key, node in root.fields("a capability file").items():
            if key in known:  # any other key there may be a place for YAML's anchors
                yield key, node, 'It belongs to one of the entries under "agents".'
    for entry in entries_of(root):
        foreign = is_foreign(entry)
        for key, node in entry.fields("an agent").items():
            if key in known or key in READ_KEYS or (foreign and key in _OTHERS_THRESHOLDS):
                continue
            # Other tools keep their own keys in their files, so there only a typo is reported.
            if not foreign or difflib.get_close_matches(key, list(known), n=1, cutoff=0.75):
                yield key, node, suggestion(key, known)
