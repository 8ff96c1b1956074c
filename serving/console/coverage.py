"""Choosing requests that each stand for many doubtful ones, and not for the same ones."""

from collections.abc import Collection, Sequence

import numpy as np

from router_model.arrays import Floats

_WIDTH = 512  # features are hashed into so many columns
_CHANCE_LIKENESS = 0.1  # what that hashing can give two unrelated texts


def covering(
    wordings: Sequence[Collection[int]],
    worth: Floats,
    labelled: Sequence[Collection[int]],
    count: int,
) -> list[int]:
    """The places of `count` wordings. Each in turn adds most to what labels already cover."""
    if not (size := len(wordings)):
        return []
    vectors = _vectors([*wordings, *labelled])
    likeness = vectors @ vectors[:size].T
    likeness -= _CHANCE_LIKENESS
    np.fill_diagonal(likeness, 1)
    covered = likeness[size:].max(axis=0, initial=0)
    worth = worth.astype(np.float32)
    own = np.sqrt(worth)  # a label for a request that the model is sure of teaches little

    def gain(at: int | slice) -> Floats:
        gained: Floats = own[at] * (np.maximum(likeness[at] - covered, 0) @ worth)
        return gained

    # A gain can only fall, so an old one is worked out again only when it comes to the top.
    gains, chosen = gain(slice(size)), []
    while len(chosen) < min(count, size):
        best = int(gains.argmax())
        gains[best] = gain(best)
        if gains[best] >= gains.max():
            chosen.append(best)
            covered, gains[best] = np.maximum(covered, likeness[best]), -1
    return chosen


def _vectors(wordings: Sequence[Collection[int]]) -> Floats:
    """TF-IDF, at unit length."""
    rows = np.repeat(np.arange(len(wordings)), list(map(len, wordings)))
    hashes = np.fromiter((feature for one in wordings for feature in one), np.int64, len(rows))
    _, kinds, uses = np.unique(hashes, return_inverse=True, return_counts=True)
    values = (1 + np.log(len(wordings) / uses))[kinds] * np.where(hashes // _WIDTH % 2, 1, -1)
    sums = np.bincount(rows * _WIDTH + hashes % _WIDTH, values, len(wordings) * _WIDTH)
    vectors = sums.reshape(-1, _WIDTH).astype(np.float32)
    unit: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    return unit
