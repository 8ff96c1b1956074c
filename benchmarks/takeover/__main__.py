"""Measure the takeover from a simulated routing prompt that is wrong on a tenth of the rows."""

from functools import partial

from benchmarks.suite import run_suite
from benchmarks.takeover.hanging import while_hanging
from benchmarks.takeover.rounds import take_over

SETS = ("banking77", "reddit_help")
MEASURES = {f"takeover_{name}": [partial(take_over, name)] for name in SETS}
MEASURES |= {f"hanging_{name}": [partial(while_hanging, name)] for name in SETS}
_OF_ROUNDS = [
    ("covered", "draws of 100 labels whose interval holds the true difference", ">= 90.0%"),
    ("first_calls", "test rows that need a call, from 500 logged choices", "   0.0%"),
    ("calls", "the same after three rounds", "<= 40.0%"),
    ("old", "the old router's accuracy", "   0.0%"),
    ("whole", "accuracy of the whole, at the default threshold", "   0.0%"),
    ("labels", "labels until the page advises a threshold", "   0"),
    ("threshold", "that threshold, or 1 for none", "   0.00"),
    ("advised_calls", "test rows that need a call there", "<= 40.0%"),
    ("advised_loss", "accuracy lost to the old router there", "<= 1.0%"),
]
_OF_HANGING = [
    ("plain_ms", "99th percentile of confident requests, ms", "   0.0"),
    ("times", "with --llm and an endpoint that hangs, against that", "<= 1.20"),
    ("noise", "a second service without --llm, against that", "   0.00"),
]
TARGETS = [(f"takeover_{name}", *line) for name in SETS for line in _OF_ROUNDS]
TARGETS += [(f"hanging_{name}", *line) for name in SETS for line in _OF_HANGING]

if __name__ == "__main__":
    run_suite(__doc__, MEASURES, TARGETS)
