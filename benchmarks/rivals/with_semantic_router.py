"""ENCODER ANSWERS TRAIN TEST...: semantic-router's first route and its score for each test row."""

import json
import sys
from collections import defaultdict
from pathlib import Path

from semantic_router import IndexedRouter, Route
from semantic_router.encoders import HuggingFaceEncoder

name, answers, *files = sys.argv[1:]
train, *tests = ([json.loads(at) for at in Path(f).read_bytes().splitlines()] for f in files)

utterances = defaultdict(list)
for row in train:
    utterances[row["agent"]].append(row["text"])
encoder = HuggingFaceEncoder(name=name)
# No threshold, since accuracy is that of the first choice, as it is for ours.
routes = [Route(name=n, utterances=texts) for n, texts in utterances.items()]
router = IndexedRouter(encoder, routes)

found = []
for test in tests:
    choices = [router(row["text"]) for row in test]
    found.append([(choice.name, float(choice.confidence or 0)) for choice in choices])
Path(answers).write_text(json.dumps(found))
