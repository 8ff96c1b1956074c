"""A small world, and an encoder with random weights that can learn it in seconds."""

import json
import random
import string

TOPICS = {
    "billing": ["invoice", "refund", "payment", "charge", "receipt", "price", "card", "tax"],
    "travel": ["flight", "hotel", "train", "airport", "visa", "luggage", "taxi", "ticket"],
    "天气": ["rain", "snow", "wind", "sunny", "storm", "forecast", "cloud", "frost"],
}
FILLERS = ["please", "my", "the", "about", "need", "help", "with", "check", "today", "now"]
RULES = """\
default_agent: general
rules:
  - {name: vip, agent: concierge, pinned: true, match: [{field: user.tier, equals: vip}]}
  - {name: codes, agent: billing, match: [{field: text, regex: 'zz-[0-9]+'}]}
"""


def rows(count, seed=0):
    chance = random.Random(seed)
    return [
        {"text": " ".join(chance.sample(FILLERS, 2) + chance.sample(words, 3)), "agent": agent}
        for agent, words in TOPICS.items()
        for _ in range(count)
    ]


def write_rows(file, lines):
    file.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    return file


def save_encoder(folder):
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers, processors
    from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

    letters = [mark + letter for mark in ("", "##") for letter in string.ascii_lowercase]
    words = [word for topic in TOPICS.values() for word in topic]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *letters, *FILLERS, *words]
    tokenizer = Tokenizer(
        models.WordPiece({t: at for at, t in enumerate(tokens)}, unk_token="[UNK]")
    )
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, unk_token="[UNK]").save_pretrained(folder)
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(tokens),
        hidden_size=64,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=64,
    )
    model = BertModel(config)
    with torch.no_grad():  # so that words, and not their places, decide an embedding
        model.embeddings.word_embeddings.weight.mul_(20)
    model.save_pretrained(folder)
    return folder
