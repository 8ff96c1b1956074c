"""ENCODER ANSWERS TRAIN TEST...: SetFit's first label and its probability for each test row."""

import json
import sys
from pathlib import Path

from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments

# Its default is every pair of rows, which takes days on two cores. This is about our own time.
STEPS, SHORT_ROW = 250, 150  # Rows of more characters get fewer steps, in proportion.

name, answers, *files = sys.argv[1:]
train, *tests = ([json.loads(at) for at in Path(f).read_bytes().splitlines()] for f in files)

rows = Dataset.from_list([{"text": row["text"], "label": row["agent"]} for row in train])
model = SetFitModel.from_pretrained(name)
model.model_body[0].auto_model.get_input_embeddings().requires_grad_(False)  # as ours, for speed
steps = round(STEPS * min(1, SHORT_ROW * len(train) / sum(len(row["text"]) for row in train)))
arguments = TrainingArguments(
    max_steps=steps, num_iterations=5, report_to="none", save_strategy="no"
)
Trainer(model=model, args=arguments, train_dataset=rows).train()

found = []
for test in tests:
    chances = model.predict_proba([row["text"] for row in test], as_numpy=True)
    found.append([(str(model.model_head.classes_[at.argmax()]), float(at.max())) for at in chances])
Path(answers).write_text(json.dumps(found))
