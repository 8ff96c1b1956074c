"""A mutator that keeps JSON valid, since a change of bytes seldom gets past the decoder."""

import json
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

import atheris

_ODD = [
    None,
    True,
    0,
    -1,
    1.5,
    1e308,
    10**30,
    "",
    " ",
    "\ud83d",
    "\0",
    "é" * 300,
    [],
    {},
    [[]],
    [{}],
]
_BYTE_SHARE = 0.2


class JsonMutator:
    """It moves keys and values of the seeds, and odd values, to other places in a document."""

    def __init__(self, seeds: Sequence[bytes]) -> None:
        places = [place for seed in seeds for place in _places([json.loads(seed)])]
        self._keys = sorted({key for _, key in places if isinstance(key, str)})
        self._values = [json.dumps(holder[key]) for holder, key in places]

    def __call__(self, data: bytes, max_size: int, seed: int) -> bytes:
        chance = Random(seed)
        try:
            root = [json.loads(data)]
        except (ValueError, RecursionError):
            root = []
        if not root or chance.random() < _BYTE_SHARE:
            return atheris.Mutate(data, max_size)
        holder, key = chance.choice(list(_places(root)))
        odd = json.dumps(chance.choice(_ODD))
        value = json.loads(chance.choice([odd, chance.choice(self._values)]))
        change = chance.choice(["replace", "add", "remove", "wrap"])
        if change == "replace" or holder is root:
            holder[key] = value
        elif change == "wrap":
            holder[key] = chance.choice([[holder[key]], {chance.choice(self._keys): holder[key]}])
        elif change == "remove":
            del holder[key]
        elif isinstance(holder, dict):
            holder[chance.choice(self._keys)] = value
        else:
            holder.insert(key, value)
        return json.dumps(root[0]).encode()[:max_size]


def _places(holder: Any) -> Iterator[tuple[Any, Any]]:
    pending = [holder]
    while pending:
        holder = pending.pop()
        for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
            yield holder, key
            if isinstance(holder[key], dict | list):
                pending.append(holder[key])
