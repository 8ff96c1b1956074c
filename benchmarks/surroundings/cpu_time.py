"""What `split` and a long conversation cost, as ratios of CPU time."""

import random
import time
from collections.abc import Sequence

from benchmarks.surroundings.requests import Sample
from benchmarks.surroundings.templates import Body
from router_model import Router

MESSAGE_LENGTHS = (400, 1900)  # characters
_MOST_REQUESTS = 40


def cpu_figures(router: Router, sample: Sample, rows: int) -> dict[str, float]:
    chance, count = random.Random(0), min(rows, _MOST_REQUESTS)
    comparisons: dict[str, list[tuple[Body, Body]]] = {}
    for length in MESSAGE_LENGTHS:
        texts = [_message(sample, length, chance) for _ in range(count)]
        comparisons[f"split_{length}"] = [
            ({"text": text}, {"text": text, "split": True}) for text in texts
        ]
    conversations = [_conversation(sample, 100, chance) for _ in range(count)]
    comparisons["turns"] = [
        ({"messages": turns[-4:]}, {"messages": turns}) for turns in conversations
    ]
    figures = {}
    for name, pairs in comparisons.items():
        base, costly = _mean_milliseconds(router, pairs)
        figures |= {f"{name}_base_ms": base, f"{name}_ms": costly, f"{name}_ratio": costly / base}
    return figures


def _message(sample: Sample, length: int, chance: random.Random) -> str:
    """Requests and declarative sentences, mixed evenly."""
    text = ""
    while len(text) < length:
        sentence = chance.choice(chance.choice([sample.examples, sample.wordings.passages])).text
        text += sentence.rstrip(".。") + sample.wordings.full_stop
    return text[:length]


def _conversation(sample: Sample, turns: int, chance: random.Random) -> list[dict[str, str]]:
    """A turn is one message, and the last is the user's."""
    messages = []
    for example in chance.choices(sample.examples, k=turns // 2):
        messages.append({"role": "assistant", "content": chance.choice(sample.wordings.replies)})
        messages.append({"role": "user", "content": example.text})
    return messages


def _mean_milliseconds(router: Router, pairs: Sequence[tuple[Body, Body]]) -> list[float]:
    """The two sides take turns, so that both meet the same load."""
    for body in pairs[0]:  # The first calls load what the router opens lazily.
        router.route(body)
    seconds = [0.0, 0.0]
    for pair in pairs:
        for side, body in enumerate(pair):
            start = time.process_time()
            router.route(body)
            seconds[side] += time.process_time() - start
    return [1000 * total / len(pairs) for total in seconds]
