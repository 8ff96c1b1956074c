"""The tagger that comes with the package, from which every training run starts.

`python -m benchmarks.tagger` makes it, from the package's own texts alone.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from training.fit.tagger.network import Layers, Network
from training.fit.tagger.words import WordTable

FILE = Path(__file__).with_name("pretrained.npz")


class _Words(nn.Module):
    """Pretrained vectors stay frozen, so a word that the logs lack stays near its synonyms."""

    def __init__(self, pretrained: Tensor, count: int) -> None:
        super().__init__()
        self._pretrained = pretrained
        # A team's own word is an offset from the unknown word. The first offset is for all others.
        self.offsets = nn.Embedding(1 + count - len(pretrained), pretrained.shape[1], padding_idx=0)
        nn.init.zeros_(self.offsets.weight)

    def forward(self, rows: Tensor) -> Tensor:
        own = (rows + 1 - len(self._pretrained)).clamp(min=0)
        vectors: Tensor = self._pretrained[rows * (own == 0)] + self.offsets(own)
        return vectors


def load_pretrained(own_texts: Iterable[str]) -> Network:
    with np.load(FILE) as stored:
        names = stored["names"].tobytes().decode().split("\n")
        table = WordTable(names, stored["neighbours"].tolist()).with_words_of(own_texts)
        vectors = torch.from_numpy(stored["codes"] * stored["scales"])
        layers = Layers()
        layers.load_state_dict({name: torch.tensor(stored[name]) for name in layers.state_dict()})
    return Network(table, _Words(vectors, len(table.names)), layers)


def save_pretrained(network: Network) -> None:
    vectors = network.word_vectors()
    scales = vectors.abs().amax(1, keepdim=True) / 127
    np.savez_compressed(
        FILE,
        names=np.frombuffer("\n".join(network.table.names).encode(), np.uint8),
        neighbours=np.array(network.table.neighbours, np.uint16),
        codes=(vectors / scales).round().to(torch.int8).numpy(),
        scales=scales.numpy(),
        **{name: value.half().numpy() for name, value in network.layers.state_dict().items()},
    )
