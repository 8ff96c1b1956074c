"""What a sentence-transformers model puts around its transformer: a prefix, pooling and layers."""

import re
from collections.abc import Mapping, Sequence

import torch
from tokenizers import Tokenizer
from tokenizers.processors import TemplateProcessing
from torch import Tensor, nn

# The prompts that suit a request, the best first.
_PROMPTS = ("classification", "Classification", "query")
# E5's authors ask for this prefix on the model cards, and the models' own files lack it.
_E5 = re.compile(r"(^|[/-])e5-(small|base|large)(?!.*instruct)")
_E5_PREFIX = "query: "


class Readout(nn.Module):
    """From token states to an embedding of unit length, by the model's own modules."""

    def __init__(self, modules: Sequence[nn.Module], prompt_length: int) -> None:
        super().__init__()
        self.steps = nn.Sequential(*modules)
        self._prompt = {"prompt_length": prompt_length} if prompt_length else {}

    def forward(self, states: Tensor, mask: Tensor | None = None) -> Tensor:
        """`mask` is 0 on padding. The exported graph reads one text, so it needs none."""
        mask = torch.ones_like(states[..., 0]) if mask is None else mask
        features = {"token_embeddings": states, "attention_mask": mask, **self._prompt}
        return nn.functional.normalize(self.steps(features)["sentence_embedding"].float(), dim=-1)


def prefix_of(name: str, prompts: Mapping[str, str | None], default: str | None) -> str:
    stated = next(filter(None, map(prompts.get, (default or "", *_PROMPTS))), "")
    return stated or (_E5_PREFIX if _E5.search(name) else "")


def add_prefix(tokenizer: Tokenizer, prefix: str) -> int:
    """Make the prefix one of the tokenizer's own marks, so that a bundle needs nothing more.

    Return how many tokens now come before a text.
    """
    framed = tokenizer.encode(prefix.strip())
    end = len(framed.ids) - framed.special_tokens_mask[::-1].index(0)
    parts = {"before": slice(end), "after": slice(end, None)}
    tokenizer.post_processor = TemplateProcessing(
        single="before $A after",
        special_tokens=[
            {"id": name, "ids": framed.ids[part], "tokens": framed.tokens[part]}
            for name, part in parts.items()
        ],
    )
    return end
