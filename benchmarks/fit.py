"""Train one case with default settings, in a process of its own so that its memory is its own.

python -m benchmarks.fit NAME SEED DATA OUT
"""

import json
import resource
import sys
import time
from dataclasses import asdict
from pathlib import Path


def fit(name: str, seed: int, data: Path, out: Path) -> None:
    start = time.monotonic()  # before the imports, which a user waits for too
    from benchmarks.cases import CASES, training_data_of
    from training.calibrate.threshold import fit_threshold
    from training.options import Options
    from training.pipeline.train import train
    from training.progress import Progress

    options = Options(seed=seed, teacher=CASES[name].teacher if name in CASES else None)
    trained = train(training_data_of(name, data), options, out / "model", Progress())
    facts = {
        "train_minutes": (time.monotonic() - start) / 60,
        "processor_minutes": time.process_time() / 60,
        "train_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
        # `--target-precision` changes nothing but the threshold, so one training serves both.
        "promises": [asdict(fit_threshold(trained.sample, target)) for target in (0.9, 0.95)],
    }
    (out / "training.json").write_text(json.dumps(facts))


if __name__ == "__main__":
    fit(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]), Path(sys.argv[4]))
