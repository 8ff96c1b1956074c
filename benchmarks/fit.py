"""Train one case with default settings, in a process of its own so that its time is its own.

python -m benchmarks.fit NAME DATA OUT
"""

import json
import resource
import sys
import time
from pathlib import Path

from benchmarks.cases import training_data_of
from training.options import Options
from training.pipeline.train import train
from training.progress import Progress

if __name__ == "__main__":
    name, data, out = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    trained = train(training_data_of(name, data), Options(), out / "model", Progress())
    facts = {
        "cpu_minutes": time.process_time() / 60,
        "gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
        "notes": trained.notes,
    }
    (out / "training.json").write_text(json.dumps(facts))
