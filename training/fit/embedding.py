"""Many texts through an exported encoder, on every core."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import torch

from router_model.model.arrays import Floats
from router_model.model.encoder import Encoder


def embed_all(encoder: Encoder, texts: Iterable[str]) -> list[Floats]:
    """On as many threads as fine-tuning has, which a user can limit."""
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(pool.map(encoder.embed, texts))
