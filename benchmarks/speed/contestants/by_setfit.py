"""SetFit's own ONNX export, run with ONNX Runtime and no torch."""

import json

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

STEPS = 250  # as in the table of accuracy


def prepare(folder, name, rows):
    from functools import partial

    import torch
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments
    from setfit.exporters.onnx import export_onnx

    agents = sorted({row["agent"] for row in rows})
    table = [{"text": row["text"], "label": agents.index(row["agent"])} for row in rows]
    if not (trained := folder / "trained").exists():
        model = SetFitModel.from_pretrained(name)
        model.model_body[0].auto_model.get_input_embeddings().requires_grad_(False)
        arguments = TrainingArguments(
            max_steps=STEPS, num_iterations=1, report_to="none", save_strategy="no"
        )
        # Its sampler lists every pair of rows, so the encoder is tuned on a sample of them.
        sample = Dataset.from_list(table[:: 1 + len(table) // 3000])
        Trainer(model=model, args=arguments, train_dataset=sample).train()
        vectors = model.model_body.encode([row["text"] for row in table])
        model.model_head.fit(vectors, [row["label"] for row in table])
        model.save_pretrained(str(trained))
    model = SetFitModel.from_pretrained(str(trained))
    torch.onnx.export = partial(torch.onnx.export, dynamo=False)  # which its export was made for
    export_onnx(model.model_body, model.model_head, 14, str(folder / "model.onnx"))
    (folder / "agents.json").write_text(json.dumps(agents))


def load(folder):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    tokenizer = Tokenizer.from_file(str(folder / "trained" / "tokenizer.json"))
    tokenizer.no_padding()
    agents = json.loads((folder / "agents.json").read_text())

    def decide(text):
        ids = np.array([tokenizer.encode(text).ids])
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        chances = session.run(None, given)[-1][0]
        return agents[chances.argmax()], chances.max()

    return decide
