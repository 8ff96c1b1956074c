"""Running ONNX graphs: token ids in, one array out."""

from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from router_model.model.arrays import Floats, Integers

MAX_CHARACTERS = 1000  # more than its tokens hold


class Graph:
    """An ONNX graph that reads one text at a time, on one thread.

    An int8 graph scales its activations by the whole input, so padding or a batch would make a
    request's scores depend on its neighbours.
    """

    def __init__(self, file: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])

    def run(self, ids: Integers) -> Floats:
        output: Floats = self._session.run(None, {"input_ids": ids})[0][0]
        return output


class Encoder(Graph):
    def __init__(self, file: Path, tokenizer: Tokenizer) -> None:
        super().__init__(file)
        self.tokenizer = tokenizer

    def embed(self, text: str) -> Floats:
        ids = self.tokenizer.encode(text[:MAX_CHARACTERS]).ids
        return self.run(np.array([ids or [0]], dtype=np.int64))


class CachingEncoder(Encoder):
    """For jobs that meet the same texts again."""

    def __init__(self, encoder: Encoder) -> None:
        vars(self).update(vars(encoder))
        self._embed = cache(encoder.embed)

    def embed(self, text: str) -> Floats:
        return self._embed(text)


def is_one_token(tokenizer: Tokenizer, word: str) -> bool:
    """Tell whether the encoder knows this word whole, which marks it as a real and common one."""
    # WordPiece, SentencePiece and byte-level vocabularies each mark a word's start differently.
    return any(tokenizer.token_to_id(mark + word) is not None for mark in ("", "\u2581", "\u0120"))
