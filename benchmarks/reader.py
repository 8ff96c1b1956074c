"""The CPU time of reading a body, from its bytes to its turns: `python -m benchmarks.reader`."""

import gzip
import json
import time
from contextlib import suppress

from gateway_plugin.bodies import read_body
from router_model import RequestError
from router_model.schema.json_body import MAX_VALUES
from router_model.schema.message import MAX_MESSAGES, MAX_PARTS

SIZE = 8_000_000


def bodies() -> dict[str, bytes]:
    def chat(*messages: object, **fields: object) -> bytes:
        body = {"model": "auto", "messages": messages, **fields}
        return json.dumps(body, separators=(",", ":")).encode()

    ask = {"role": "user", "content": "Sales by region?"}
    use = {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "input": {}}]}
    result = {"role": "user", "content": [{"type": "tool_result", "content": "x" * 2000}]}
    parts = {"role": "user", "parts": [{"text": "a"}] * (MAX_PARTS // MAX_MESSAGES)}
    return {
        '`{"text": …}`': b'{"text": "Sales by region?"}',
        "a chat of one turn": chat(ask),
        "a loop of 20 tool calls": chat(ask, *[use, result] * 20),
        "8 MB of English": chat({"role": "user", "content": "Sales by region? " * (SIZE // 17)}),
        "the most messages and parts": chat(*[parts] * MAX_MESSAGES),
        "the most values, in `context`": chat(ask, context={"a": [{}] * (MAX_VALUES // 2 - 20)}),
        "1.6 million parts": chat({"role": "user", "content": ["ab"] * 1_600_000}),
        "8 MB of `[`": b"[" * SIZE,
        "gzip of 100 MB": gzip.compress(bytes(100 << 20), 1),
    }


def read(body: bytes) -> bool:
    with suppress(RequestError):
        return bool(read_body(body)[0].turns())
    return False


def cpu_seconds(body: bytes) -> float:
    """The best of five rounds, each of at least 20 ms."""
    rounds = []
    for _ in range(5):
        start, count = time.process_time(), 0
        while (spent := time.process_time() - start) < 0.02:
            for _ in range(repeats := 1 + 10_000 // len(body)):
                read(body)
            count += repeats
        rounds.append(spent / count)
    return min(rounds)


def main() -> None:
    print("| body | result | CPU, ms |\n|---|---|---|")
    for name, body in bodies().items():
        print(
            f"| {name} | {'read' if read(body) else 'refused'} | {1000 * cpu_seconds(body):.3g} |"
        )


if __name__ == "__main__":
    main()
