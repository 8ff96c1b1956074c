"""Measure the broker. `joining` uses the clinc150 bundle that `python -m benchmarks` trained."""

from benchmarks.broker.failures import outage, replica, response
from benchmarks.broker.volume import crowd, joining, messages
from benchmarks.suite import run_suite

TARGETS = [
    ("messages", "rate", "messages relayed a second", ">= 5000"),
    ("messages", "frames", "the same, as frames in and out", "   0"),
    ("messages", "task_ms", "processor time of a task, ms", "   0.00"),
    ("crowd", "mb", "memory with 1,000 agents, MB", "<= 400"),
    ("crowd", "back_s", "from `kill -9` until all are back, seconds", "<= 30.0"),
    ("joining", "seconds", "from connecting to a task by intent, seconds", "<= 2.00"),
    ("replica", "tasks", "tasks accepted around the death of one of two replicas", "   0"),
    ("replica", "coded", "of those, ended with a coded error", "   0"),
    ("replica", "lost", "lost", "<= 0"),
    ("response", "runs", "most runs of a handler whose response was lost", "<= 1"),
    ("outage", "unclear", "with Redis down, answers other than `STORE_UNAVAILABLE`", "<= 0"),
    ("outage", "back_s", "from its return to a task across replicas, seconds", "   0.0"),
]

if __name__ == "__main__":
    measures = (messages, crowd, joining, replica, response, outage)
    run_suite(__doc__, {at.__name__: [at] for at in measures}, TARGETS)
