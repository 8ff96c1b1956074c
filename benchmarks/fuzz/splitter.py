"""The streaming JSON checker and splitter agree with Python's decoder, however the chunks fall."""

import json
from typing import Any, NoReturn

from agent_reach.gateway.transports.large_json import FieldSplitter, JsonChecker
from benchmarks.fuzz.json_mutator import JsonMutator

_MAX_DEPTH = 200
_INVALID = object()

SEEDS = [
    b'{"status": "succeeded", "output": {"text": "a\\"b\\\\", "rows": [1, -2.5e3, null]}}',
    b'{"x\\"output": [{"output": 1}], "output" : "\\u96e8,:}", "error": {"code": true}}\n',
    '{"output":[[],{}],"metrics":{"雨":0}}'.encode(),
    b'{"output":1,"output":2}',
]
TOKENS = ['"output":1,', '"output"', "\\u006f", '\\"', "\\\\", "[]", "{}", "1e9", "null", " "]
mutate = JsonMutator(SEEDS)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


def _decoded(data: bytes | bytearray) -> Any:
    try:
        return json.loads(data.decode(), parse_constant=_refuse)
    except ValueError:
        return _INVALID


def _has_output_twice(data: bytes) -> bool:
    keys = json.loads(data, object_pairs_hook=lambda pairs: [key for key, _ in pairs])
    return keys.count("output") > 1


def check(data: bytes) -> None:
    if data.count(b"[") + data.count(b"{") > _MAX_DEPTH:
        return
    expected = _decoded(data)
    for size in (1 + len(data) % 13, len(data) + 1):
        written = bytearray()
        checker, splitter = JsonChecker(), FieldSplitter("output", written.extend)
        try:
            for start in range(0, len(data), size):
                checker.feed(data[start : start + size])
                splitter.feed(data[start : start + size])
            checker.close()
        except ValueError:
            assert expected is _INVALID or _has_output_twice(data)
            continue
        assert expected is not _INVALID
        if written:
            assert _decoded(written) == expected["output"]
            assert _decoded(splitter.rest) == expected | {"output": None}
        else:
            assert splitter.rest == data
