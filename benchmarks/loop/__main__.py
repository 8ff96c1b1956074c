"""Measure the retraining loop. It uses the bundles that `python -m benchmarks` has trained."""

from functools import partial

from benchmarks.loop import learning, running
from benchmarks.suite import run_suite

MEASURES = {
    "reloads": [running.reloads],
    "kills": [running.kills],
    "throughput": [running.throughput],
    "failures": [running.failures],
    "million": [running.million],
    "audit": [learning.audit],
    "queue": [partial(learning.queue, seed=seed) for seed in range(3)],
    "scale": [learning.scale],
    "gate": [learning.gate],
}
TARGETS = [
    ("reloads", "failed", "failed requests in 20 reloads, two workers", "<= 0"),
    ("reloads", "slowest_s", "slowest switch of both workers, seconds", "<= 10.0"),
    ("reloads", "memory_growth", "growth of memory, early reloads to late", "<= 5.0%"),
    ("kills", "acknowledged", "labels acknowledged around ten `kill -9`", "   0"),
    ("kills", "lost", "of those, lost", "<= 0"),
    ("throughput", "rate", "requests a second with no store", "   0"),
    ("throughput", "share", "with the store and masking", ">= 85%"),
    ("failures", "failed", "failed `/route` requests, store locked or unwritable", "<= 0"),
    ("failures", "refused", "feedback answered with 503", ">= 100%"),
    ("million", "queue_s", "the queue, seconds", "<= 1.00"),
    ("million", "traffic_s", "30 days of traffic, seconds", "<= 1.00"),
    ("million", "store_mb", "the store, MB", "   0"),
    ("audit", "found", "banking77, 5% flipped: flipped rows among the top 5%", ">= 80.0%"),
    ("queue", "at_random", "massive_zh, 300 rows and 500 at random: top-1", "   0.0%"),
    ("queue", "gain", "gain with 500 in the queue's order", ">= 1.5%"),
    ("scale", "times", "processor time of training, 100,000 rows against 10,000", "<= 10.0"),
    ("scale", "gb", "training on 100,000 rows, GB", "<= 4.0"),
    ("gate", "refused", "shuffled labels, and a lost agent: refused", ">= 100%"),
    ("gate", "passed", "the same logs with another seed: passed", ">= 100%"),
]

if __name__ == "__main__":
    run_suite(__doc__, MEASURES, TARGETS)
