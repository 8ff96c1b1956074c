"""Which of the encoder's tokens the student knows. All would add a fifth to a bundle."""

from collections import Counter
from collections.abc import Iterable

from tokenizers import Tokenizer

from router_model.text.scripts import NO_LETTERS, scripts_of

_PER_SCRIPT = 16_000
_IN_USE = 0.05  # of the logs' tokens


def known_tokens(tokenizer: Tokenizer, sequences: Iterable[Iterable[int]]) -> list[int]:
    """Those of the logs, and the commonest of each script in use. Vocabularies list these first."""

    def script_of(token: int) -> str:
        return scripts_of(tokenizer.id_to_token(token) or "")[-1]

    own = Counter(token for sequence in sequences for token in sequence)
    uses: Counter[str] = Counter()
    for token, count in own.items():
        uses[script_of(token)] += count
    room = {script: _PER_SCRIPT for script, n in uses.items() if n >= _IN_USE * own.total()}
    room[NO_LETTERS] = _PER_SCRIPT // 8
    known = set(own)
    for token in range(tokenizer.get_vocab_size()):
        if room.get(script := script_of(token)):
            room[script] -= 1
            known.add(token)
    return sorted(known)
