"""The pretrained encoder in torch: which one, how it is loaded, and how it embeds."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer
from torch import Tensor, nn

from router_model.cores import usable_cores
from router_model.errors import InputError, cause_of
from router_model.model.arrays import Floats
from router_model.model.encoder import Encoder
from training.augment.languages import is_english
from training.progress import Progress

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

MAX_TOKENS = 128
_BATCH = 64


@dataclass(frozen=True)
class Backbone:
    name: str
    transformer: Any
    tokenizer: Tokenizer

    @property
    def device(self) -> torch.device:
        return torch.device(self.transformer.device)

    def pooled(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        """Return the mean of each sequence's token states, at unit length."""
        rows = [torch.tensor(list(ids) or [0]) for ids in sequences]
        padding = getattr(self.transformer.config, "pad_token_id", None) or 0
        ids = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=padding)
        mask = torch.arange(ids.shape[1]) < torch.tensor([len(row) for row in rows])[:, None]
        ids, mask = ids.to(self.device), mask.to(self.device)
        states = self.transformer(input_ids=ids, attention_mask=mask.long())[0].float()
        return nn.functional.normalize((states * mask[..., None]).sum(1), dim=-1)

    def embed(self, texts: Sequence[str]) -> Floats:
        sequences = [encoding.ids for encoding in self.tokenizer.encode_batch(list(texts))]
        order = np.argsort([len(ids) for ids in sequences], kind="stable")
        embeddings = np.zeros((len(texts), self.transformer.config.hidden_size), np.float32)
        with torch.no_grad(), self.autocast():
            for start in range(0, len(order), _BATCH):
                batch = order[start : start + _BATCH]
                pooled = self.pooled([sequences[index] for index in batch])
                embeddings[batch] = pooled.cpu().numpy()
        return embeddings

    def autocast(self) -> torch.autocast:
        """Use bfloat16 where the processor has it. Emulated, it is far slower than float32."""
        if self.device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
        return torch.autocast(self.device.type, torch.bfloat16, enabled=native)


def backbone_for(texts: Sequence[str], asked: str | None, progress: Progress) -> Backbone:
    """Return the encoder that was asked for, or else the one for the language of these texts."""
    if asked:
        name, why = asked, "as asked"
    elif is_english(texts):
        name, why = ENGLISH_ENCODER, "since the data is English"
    else:
        name, why = MULTILINGUAL_ENCODER, "since the data is not all English"
    progress.say(f"Encoder: {name}, {why}.")
    return load_backbone(name)


def load_backbone(name: str) -> Backbone:
    """`name` is a folder or a model on the Hugging Face hub. Code that comes with it is not run."""
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    defaults = ENGLISH_ENCODER, MULTILINGUAL_ENCODER
    if not Path(name).exists() and f"sentence-transformers/{name}" in defaults:
        name = f"sentence-transformers/{name}"
    torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
    try:
        transformer = transformers.AutoModel.from_pretrained(
            name, attn_implementation="eager", dtype=torch.float32, trust_remote_code=False
        )
        loaded: Any = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        tokenizer = loaded.backend_tokenizer
    except Exception as error:  # the hub, safetensors and tokenizers each raise their own kinds
        raise InputError(
            f'Cannot load the encoder "{name}": {cause_of(error)} '
            "Give --encoder a Hugging Face model name that this machine can download, "
            "or a folder that holds the model and its tokenizer."
        ) from error
    if tokenizer.get_vocab_size() <= len(loaded.all_special_tokens):
        raise InputError(f'The encoder "{name}" has no tokenizer. Save one into its folder.')
    tokenizer.no_padding()
    positions = getattr(transformer.config, "max_position_embeddings", 512)
    tokenizer.enable_truncation(min(MAX_TOKENS, positions - 2))  # RoBERTa reserves two
    # Dropout stays off while training too: it costs time and gains no accuracy.
    transformer.eval().to("cuda" if torch.cuda.is_available() else "cpu")
    # Moving only the words that the logs happen to hold would part them from their synonyms.
    transformer.get_input_embeddings().requires_grad_(False)
    return Backbone(name, transformer, tokenizer)


def embed_all(encoder: Encoder, texts: Iterable[str]) -> list[Floats]:
    """Embed on as many threads as fine-tuning has, which a user can limit."""
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(pool.map(encoder.embed, texts))
