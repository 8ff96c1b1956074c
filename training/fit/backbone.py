"""The pretrained encoder in torch: which one, how it is loaded, and how it embeds."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer
from torch import Tensor, nn

from router_model.cores import usable_cores
from router_model.errors import InputError, cause_of
from router_model.model.arrays import Floats
from router_model.model.encoder import MAX_CHARACTERS, Encoder
from training.augment.languages import is_english
from training.fit.readout import Readout, add_prefix, prefix_of
from training.progress import Progress
from training.settings import ENGLISH_ENCODER, FROZEN_LAYERS, MAX_TOKENS, MULTILINGUAL_ENCODER

_BATCH = 64


@dataclass(frozen=True)
class Backbone:
    name: str
    transformer: Any
    readout: Readout
    tokenizer: Tokenizer

    @property
    def device(self) -> torch.device:
        return torch.device(self.transformer.device)

    @cached_property
    def width(self) -> int:
        """Return the length of an embedding."""
        with torch.no_grad():
            return self.pooled([[0]]).shape[1]

    @property
    def weights(self) -> list[nn.Parameter]:
        """Return those that fine-tuning moves."""
        found = (*self.transformer.parameters(), *self.readout.parameters())
        return [weight for weight in found if weight.requires_grad]

    def copy(self) -> "Backbone":
        """The copy shares the frozen weights, which are most of a multilingual encoder."""
        frozen = {id(one): one for one in self.transformer.parameters() if not one.requires_grad}
        transformer, readout = deepcopy((self.transformer, self.readout), frozen)
        return replace(self, transformer=transformer, readout=readout)

    def pooled(self, sequences: Sequence[Sequence[int]], noise: float = 0.0) -> Tensor:
        """Return each sequence's embedding, at unit length.

        `noise` is added to what the frozen layers pass on.
        """
        rows = [torch.tensor(list(ids) or [0]) for ids in sequences]
        padding = getattr(self.transformer.config, "pad_token_id", None) or 0
        ids = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=padding)
        mask = torch.arange(ids.shape[1]) < torch.tensor([len(row) for row in rows])[:, None]
        ids, mask = ids.to(self.device), mask.to(self.device, torch.long)
        with ExitStack() as hooks:
            if noise and (frozen := _lower_layers(self.transformer)):
                hooks.enter_context(frozen[-1].register_forward_hook(partial(_add_noise, noise)))
            states = self.transformer(input_ids=ids, attention_mask=mask)[0].float()
        embeddings: Tensor = self.readout(states, mask)
        return embeddings

    def embed(self, texts: Sequence[str]) -> Floats:
        sequences = [encoding.ids for encoding in self.tokenizer.encode_batch(list(texts))]
        order = np.argsort([len(ids) for ids in sequences], kind="stable")
        embeddings = np.zeros((len(texts), self.width), np.float32)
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
    progress.info(f"Encoder: {name}, {why}.")
    return load_backbone(name)


def load_backbone(name: str, option: str = "--encoder") -> Backbone:
    """`name` is a folder or a model on the Hugging Face hub. Code that comes with it is not run."""
    defaults = ENGLISH_ENCODER, MULTILINGUAL_ENCODER
    if not Path(name).exists() and f"sentence-transformers/{name}" in defaults:
        name = f"sentence-transformers/{name}"
    torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
    model = _sentence_transformer(name, option)
    first, *modules = model
    if not hasattr(first, "auto_model") or not hasattr(model.tokenizer, "backend_tokenizer"):
        raise InputError(f'The encoder "{name}" is no transformer of text. Choose another.')
    transformer, tokenizer = first.auto_model, model.tokenizer.backend_tokenizer
    if tokenizer.get_vocab_size() <= len(model.tokenizer.all_special_tokens):
        raise InputError(f'The encoder "{name}" has no tokenizer. Save one into its folder.')
    tokenizer.no_padding()
    prefix = prefix_of(name, model.prompts, model.default_prompt_name)
    readout = Readout(modules, add_prefix(tokenizer, prefix) if prefix else 0)
    positions = getattr(transformer.config, "max_position_embeddings", 512)
    tokenizer.enable_truncation(min(MAX_TOKENS, positions - 2))  # RoBERTa reserves two
    model.eval()  # while training too
    _freeze_lower_layers(transformer)
    return Backbone(name, transformer, readout.eval(), tokenizer)


def _freeze_lower_layers(transformer: Any) -> None:
    """Moving only the words that the logs happen to hold would part them from their synonyms."""
    transformer.get_input_embeddings().requires_grad_(False)
    getattr(transformer, "embeddings", nn.Identity()).requires_grad_(False)
    for layer in _lower_layers(transformer):
        layer.requires_grad_(False)


def _lower_layers(transformer: Any) -> list[nn.Module]:
    stacks = (module for module in transformer.modules() if isinstance(module, nn.ModuleList))
    layers = [*next(stacks, ())]
    return layers[: round(FROZEN_LAYERS * len(layers))]


def _add_noise(share: float, layer: nn.Module, inputs: Any, output: Any) -> None:
    states = output[0] if isinstance(output, tuple) else output
    states += share * states.detach().std() * torch.randn_like(states)


def _sentence_transformer(name: str, option: str) -> Any:
    """A model that states no pooling gets the mean of its token states."""
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    logging.getLogger("sentence_transformers").setLevel(logging.ERROR)
    try:
        return SentenceTransformer(
            name,
            device="cuda" if torch.cuda.is_available() else "cpu",
            trust_remote_code=False,
            local_files_only=Path(name).exists(),  # or it would ask the hub about a folder's name
            model_kwargs={"attn_implementation": "eager", "dtype": torch.float32},
        )
    except Exception as error:  # the hub, safetensors and tokenizers each raise their own kinds
        raise InputError(
            f'Cannot load the encoder "{name}": {cause_of(error)} '
            f"Give {option} a Hugging Face model name that this machine can download, "
            "or a folder that holds the model and its tokenizer."
        ) from error


def embed_all(encoder: Encoder, texts: Sequence[str], characters: int = MAX_CHARACTERS) -> Floats:
    """Embed on as many threads as fine-tuning has, which a user can limit."""
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return np.array(list(pool.map(encoder.embed, (text[:characters] for text in texts))))
