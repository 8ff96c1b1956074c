"""The words that the tagger knows, each with the encoder's own vector for it."""

import re
import string
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from tokenizers import Tokenizer

from router_model.model.arrays import Floats, Integers
from router_model.model.tagger import key_of
from router_model.text.units import KINDS, UNKNOWN, name_of, units_of

_FROM_TEXTS = 20_000
_NEIGHBOURS = 12
_COMMON = {
    "en": (re.compile(r"\u2581?[a-z]{2,}"), 8000),
    "zh": (re.compile(r"[\u4e00-\u9fff]"), 4000),
}


@dataclass(frozen=True)
class WordTable:
    keys: Integers  # sorted, one for each row of `vectors` after the first
    vectors: Floats
    rows: dict[str, int]
    neighbours: list[list[int]]  # for each row, those of the words nearest in meaning


def word_table(
    texts: Iterable[str], languages: Sequence[str], tokenizer: Tokenizer, token_vectors: Floats
) -> WordTable:
    """The texts' words, and each language's commonest, whose vectors lie near their synonyms'."""
    counts = Counter(unit.name for text in texts for unit in units_of(text))
    names = {*KINDS, *string.punctuation, *dict(counts.most_common(_FROM_TEXTS))}
    vocabulary = tokenizer.get_vocab()
    tokens = sorted(vocabulary, key=vocabulary.__getitem__)  # vocabularies list the commonest first
    for shape, count in (_COMMON[language] for language in languages):
        common = islice(filter(shape.fullmatch, tokens), count)
        names.update(name_of(token.lstrip("\u2581")) for token in common)
    by_key = dict(sorted((key_of(name), name) for name in names))
    ordered = [UNKNOWN, *by_key.values()]
    blank = {tokenizer.token_to_id("\u2581")}
    centred = token_vectors - token_vectors.mean(0)
    # Marks and kinds get random vectors: they have no synonyms, and many have no token.
    vectors = np.random.default_rng(0).standard_normal((len(ordered), centred.shape[1]), np.float32)
    encodings = tokenizer.encode_batch(ordered, add_special_tokens=False)
    for row, (name, encoding) in enumerate(zip(ordered, encodings, strict=True)):
        if name.isalpha() and (ids := [token for token in encoding.ids if token not in blank]):
            vectors[row] = centred[ids].mean(0)
    vectors /= vectors.std(1, keepdims=True).clip(1e-9)
    rows = {name: row for row, name in enumerate(ordered)}
    return WordTable(np.array(list(by_key), np.uint32), vectors, rows, _neighbours(vectors))


def _neighbours(vectors: Floats) -> list[list[int]]:
    blocks = np.array_split(vectors, 1 + len(vectors) // 1000)
    nearest = (
        torch.from_numpy(block @ vectors.T).topk(_NEIGHBOURS + 1).indices for block in blocks
    )
    found: list[list[int]] = torch.cat(list(nearest))[:, 1:].tolist()
    return found
