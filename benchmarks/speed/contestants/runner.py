"""One contestant, in its own environment.

MODULE FOLDER ENCODER TRAIN prepares it. MODULE FOLDER then answers each line of texts.
"""

import importlib
import json
import sys
import time
from pathlib import Path

module, folder, *training = sys.argv[1:]
answers, sys.stdout = sys.stdout, sys.stderr
contestant = importlib.import_module(module)
if training:
    rows = [json.loads(line) for line in Path(training[1]).read_bytes().splitlines()]
    contestant.prepare(Path(folder), training[0], rows)
else:
    decide = contestant.load(Path(folder))
    for line in sys.stdin:
        found = []
        for text in json.loads(line):
            start = time.perf_counter()
            agent, score = decide(text)
            found.append((agent, float(score), 1000 * (time.perf_counter() - start)))
        print(json.dumps(found), file=answers, flush=True)
