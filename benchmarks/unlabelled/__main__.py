"""Measure the way from descriptions and unlabelled logs to a router."""

from benchmarks.suite import run_suite
from benchmarks.unlabelled import labellers, scale

MEASURES = {
    "by_group": [labellers.by_group],
    "in_queue_order": [labellers.in_queue_order],
    "new_subjects": [labellers.new_subjects],
    "wrong_model": [labellers.wrong_model],
    "import": [scale.scale],
}
TARGETS = [
    ("by_group", "before", "top-1 from the descriptions alone", "   0.0%"),
    ("by_group", "top1", "top-1 after 100 accepted groups, strays included", ">= 94.0%"),
    ("by_group", "labels", "labels that those actions gave", "   0"),
    ("by_group", "right", "of those, right", "   0.0%"),
    ("by_group", "proposals", "groups whose proposed agent was right", "   0.0%"),
    ("in_queue_order", "fewest", "301 labels in the queue's order: fewest for an agent", "   0"),
    ("in_queue_order", "most", "most for an agent", "   0"),
    (
        "new_subjects",
        "found",
        "of 40 requests on a new subject, found from one of them",
        ">= 50.0%",
    ),
    ("wrong_model", "top1", "top-1 from a model's labels, a fifth of them wrong", "   0.0%"),
    ("wrong_model", "gain", "gain over that model", ">= 5.0%"),
    ("wrong_model", "disputed", "wrong labels among the first 100 in Review", "   0.0%"),
    ("import", "import_s", "`import` of 100,000 rows, processor seconds", "   0"),
    ("import", "times", "against 10,000 rows", "<= 11.0"),
    ("import", "mb", "peak memory, MB", "   0"),
    ("import", "memory_growth", "growth over 10,000 rows", "<= 10.0%"),
    ("import", "slowest_s", "the slowest page, seconds", "<= 1.00"),
    ("import", "slowest_cpu_s", "the slowest page, processor seconds", "<= 1.00"),
]

if __name__ == "__main__":
    run_suite(__doc__, MEASURES, TARGETS)
