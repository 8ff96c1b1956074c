import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_reach.gateway.transports.json_client import sse_data
from agent_reach.gateway.transports.large_json import JsonChecker

TEXT = st.text('"\\{}[]:, a雨\n0')
VALUE = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=6,
)
DAMAGE = st.sampled_from([b"", *(bytes([byte]) for byte in b'"\\{}[]:, 0-.et\n\xff')])


def chunked(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def accepts(parse):
    try:
        parse()
    except ValueError:
        return False
    return True


@settings(max_examples=300)
@given(VALUE, st.integers(0, 60), st.integers(0, 1), DAMAGE, st.integers(1, 9))
def test_the_checker_agrees_with_a_parser_however_the_chunks_fall(value, index, cut, put, size):
    whole = json.dumps(value, ensure_ascii=False).encode()
    index %= len(whole)
    data = whole[:index] + put + whole[index + cut :]

    def check():
        checker = JsonChecker()
        for chunk in chunked(data, size):
            checker.feed(chunk)
        checker.close()

    assert accepts(check) == accepts(lambda: json.loads(data.decode(), parse_constant=int))


def events(chunks, limit=100):
    async def source():
        for chunk in chunks:
            yield chunk

    async def collect():
        return [data async for data in sse_data(source(), limit)]

    return asyncio.run(collect())


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_events_with_any_line_end_however_the_chunks_fall(end):
    data = b': ping\n\nevent: x\ndata: {"a":\ndata: 1}\n\ndata:2\n\n\ndata: [DONE]'
    for size in range(1, 12):
        first, *rest = events(chunked(data.replace(b"\n", end), size))
        assert (json.loads(first), rest) == ({"a": 1}, [b"2", b"[DONE]"])


def test_an_endless_event_is_refused():
    with pytest.raises(ValueError, match="too large"):
        events([b"data: ", *[b"x" * 60] * 2])
