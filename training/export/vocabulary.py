"""Leaving out of a multilingual vocabulary what a team's requests cannot hold."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from tokenizers import Tokenizer

from router_model.text.normalisation import normalise
from router_model.text.scripts import script_of

_ALWAYS = {"LATIN", "CJK"}


@dataclass(frozen=True)
class Vocabulary:
    tokenizer: Tokenizer
    rows: list[int] | None = None  # of the encoder's word table, where only some are kept


def trimmed(tokenizer: Tokenizer, texts: Iterable[str]) -> Vocabulary:
    """Latin, Chinese and the scripts of these texts are cut into the same tokens as before.

    A token with a capital or a traditional character goes too, since `normalise` leaves none.
    """
    described = json.loads(tokenizer.to_str())
    model = described["model"]
    if model["type"] != "Unigram":  # the kind that the large multilingual encoders have
        return Vocabulary(tokenizer)
    own = {character for text in texts for character in text}
    scripts = _ALWAYS | {script_of(character) for character in own if character.isalpha()}

    @cache
    def can_occur(character: str) -> bool:
        is_read = not character.isalpha() or script_of(character) in scripts
        return character in own or (is_read and normalise(character) == character)

    # The graph and the post-processor know the markers by their ids, so those must not move.
    last_mark = max([*tokenizer.encode("").ids, model["unk_id"] or 0])
    pieces = enumerate(piece for piece, _ in model["vocab"])
    rows = [row for row, piece in pieces if row <= last_mark or all(map(can_occur, piece))]
    model["vocab"] = [model["vocab"][index] for index in rows]
    described["added_tokens"] = [one for one in described["added_tokens"] if one["id"] <= last_mark]
    return Vocabulary(Tokenizer.from_str(json.dumps(described)), rows)
