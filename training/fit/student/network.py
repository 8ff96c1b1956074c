"""The student's layers."""

import torch
from torch import Tensor, nn

UNKNOWN = 0  # the row of a token that the student does not know, and of padding

_WORD_WIDTH = 128
_PATTERNS = 256
_HIDDEN = 384
_OUTPUT_SCALE = 0.2  # cosines vary less than a new layer's outputs do


class Student(nn.Module):
    """A trigram convolution, pooled over the text, with a thirtieth of the encoder's weights.

    It reads the encoder's own word vectors, so it knows the synonyms of the logs' words.
    """

    def __init__(self, table: Tensor, agent_count: int) -> None:
        super().__init__()
        self.table = table
        self.narrow = nn.Linear(table.shape[1], _WORD_WIDTH, bias=False)
        self.patterns = nn.Linear(3 * _WORD_WIDTH, _PATTERNS)
        self.hidden = nn.Linear(2 * _PATTERNS, _HIDDEN)
        self.agents = nn.Linear(_HIDDEN, agent_count)

    def forward(self, words: Tensor, mask: Tensor | None = None) -> Tensor:
        """`mask` is false on padding. The exported graph reads one text, so it needs none."""
        padded = nn.functional.pad(words, (0, 0, 1, 1))
        trigrams = torch.cat([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], dim=-1)
        found = self.patterns(trigrams).relu()
        found = found if mask is None else found * mask
        mean = found.mean(1) if mask is None else found.sum(1) / mask.sum(1)
        hidden = nn.functional.gelu(self.hidden(torch.cat([mean, found.amax(1)], dim=-1)))
        similarity: Tensor = _OUTPUT_SCALE * self.agents(hidden)
        return similarity
