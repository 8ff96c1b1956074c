"""semantic-router with FastEmbed. The folder comes with the encoder's graph and tokenizer."""

import json
from collections import defaultdict

import numpy as np
from fastembed import TextEmbedding
from semantic_router import IndexedRouter, Route
from semantic_router.encoders import FastEmbedEncoder


def _encoder(folder, name, known):
    class FromFolder(FastEmbedEncoder):
        def _initialize_client(self):
            return TextEmbedding(name, threads=1, specific_model_path=str(folder))

        def __call__(self, docs):
            if len(docs) > 1 and known:  # the index is being filled
                return [known[text].tolist() for text in docs]
            return super().__call__(docs)

    return FromFolder(name=name)


def prepare(folder, name, rows):
    """It has no saved form, and would embed every row at each start."""
    rows = sorted(rows, key=lambda row: len(row["text"]))
    np.save(folder / "rows.npy", np.float32(_encoder(folder, name, {})([r["text"] for r in rows])))
    (folder / "rows.json").write_text(json.dumps([name, rows]))


def load(folder):
    name, rows = json.loads((folder / "rows.json").read_text())
    known = dict(zip((row["text"] for row in rows), np.load(folder / "rows.npy"), strict=True))
    utterances = defaultdict(list)
    for row in rows:
        utterances[row["agent"]].append(row["text"])
    routes = [Route(name=agent, utterances=texts) for agent, texts in utterances.items()]
    router = IndexedRouter(_encoder(folder, name, known), routes)
    known.clear()

    def decide(text):
        choice = router(text)
        return choice.name, choice.confidence or 0

    return decide
