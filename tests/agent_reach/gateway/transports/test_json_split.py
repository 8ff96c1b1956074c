import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_reach.gateway.transports.large_json import FieldSplitter

TEXT = st.text('"\\{}[]:, a雨') | st.sampled_from(["output", 'x"output'])
VALUE = st.recursive(
    st.none() | st.integers() | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=8,
)


@given(st.dictionaries(TEXT, VALUE, max_size=4), VALUE, st.integers(1, 9), st.booleans())
def test_the_field_and_the_rest_however_the_chunks_fall(others, output, size, sort):
    data = json.dumps(others | {"output": output}, ensure_ascii=False, sort_keys=sort).encode()
    written = bytearray()
    splitter = FieldSplitter("output", written.extend)
    for start in range(0, len(data), size):
        splitter.feed(data[start : start + size])
    assert (json.loads(written), json.loads(splitter.rest)) == (output, others | {"output": None})


def test_a_field_that_occurs_twice_is_refused():
    with pytest.raises(ValueError, match="twice"):
        FieldSplitter("output", bytearray().extend).feed(b'{"output":1,"output":2}')
