"""Measure a service with a store. It uses the bundles that `python -m benchmarks` has trained."""

from benchmarks.loop import running
from benchmarks.suite import run_suite

MEASURES = {
    "reloads": [running.reloads],
    "kills": [running.kills],
    "throughput": [running.throughput],
    "failures": [running.failures],
    "million": [running.million],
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
]

if __name__ == "__main__":
    run_suite(__doc__, MEASURES, TARGETS)
