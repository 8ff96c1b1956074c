"""The student's layers."""

import torch
from torch import Tensor, nn

UNKNOWN = 0  # the row of a token that the student does not know, and of padding

_WORD_WIDTH = 128
_PATTERNS = 256
_HIDDEN = 384
OUTPUT_SCALE = 0.2  # cosines vary less than a new layer's outputs do


class Student(nn.Module):
    """Patterns of three tokens, pooled over the text: about a thirtieth of the encoder's weights.

    It reads the encoder's own word vectors, so it knows the synonyms of the logs' words.
    """

    def __init__(self, table: Tensor, agent_count: int) -> None:
        super().__init__()
        self.table = table
        self.narrow = nn.Linear(table.shape[1], _WORD_WIDTH, bias=False)
        self.patterns = nn.Linear(3 * _WORD_WIDTH, _PATTERNS)
        self.hidden = nn.Linear(2 * _PATTERNS, _HIDDEN)
        self.agents = nn.Linear(_HIDDEN, agent_count)

    def forward(self, rows: Tensor) -> Tensor:
        present = (rows != UNKNOWN)[..., None]
        words = nn.functional.pad(self.narrow(self.table[rows]), (0, 0, 1, 1))
        threes = torch.cat([words[:, :-2], words[:, 1:-1], words[:, 2:]], dim=-1)
        found = self.patterns(threes).relu() * present
        pooled = torch.cat([found.sum(1) / present.sum(1), found.amax(1)], dim=-1)
        closeness: Tensor = self.agents(nn.functional.gelu(self.hidden(pooled)))
        return OUTPUT_SCALE * closeness
