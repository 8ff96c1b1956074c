"""A hostile body is refused before it costs much."""

import gzip
import json
import random
import tracemalloc

import pytest

from gateway_plugin.backend import parse_body
from router_model import RequestError, RouteRequest
from router_model.schema.json_body import MAX_DEPTH, MAX_VALUES, decode_json
from router_model.schema.message import MAX_MESSAGES, MAX_PARTS


def chat(*contents):
    return {"messages": [{"role": "user", "content": content} for content in contents]}


def nested(depth):
    value = 1
    for _ in range(depth):
        value = {"a": value}
    return value


@pytest.mark.parametrize(
    ("body_of", "limit", "message"),
    [
        (lambda count: chat(*["a"] * count), MAX_MESSAGES, "10,000 messages"),
        (lambda count: chat(["a"] * count), MAX_PARTS, "20,000 content parts"),
        (lambda count: chat(["a"] * (count - 9), ["a"] * 9), MAX_PARTS, "20,000 content parts"),
        (lambda count: {"contents": ["a"] * count}, MAX_PARTS, "20,000 content parts"),
        (lambda count: {"text": "a", "context": nested(count)}, MAX_DEPTH, "more than 200 deep"),
    ],
    ids=["messages", "parts", "parts-in-all", "bare-parts", "depth"],
)
def test_each_limit_is_where_it_is_stated(body_of, limit, message):
    assert RouteRequest.parse(body_of(limit)).turns()
    with pytest.raises(RequestError, match=message):
        RouteRequest.parse(body_of(limit + 1))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b'{"messages":[{"role":"user","content":[%b{}]}]}' % (b"{}," * 1_600_000), "JSON values"),
        (b'{"text":"a","context":%b' % (b"[" * 400_000), "nested too deeply"),
        (gzip.compress(bytes(40 << 20), 1), "unpacks to more"),
        (gzip.compress(bytes(40 << 20), 1)[:-4] + b"\x09\0\0\0", "not valid gzip"),
    ],
    ids=["parts", "brackets", "gzip", "gzip-with-a-false-size"],
)
def test_a_refusal_builds_nothing(body, message):
    tracemalloc.start()
    try:
        with pytest.raises(RequestError, match=message):
            parse_body(body)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 5 * len(body) + 100_000


def test_commas_and_brackets_in_a_text_are_not_values():
    text = '[{"a\\", ' * MAX_VALUES
    assert decode_json(json.dumps({"text": text})) == {"text": text}


def test_a_context_that_holds_itself():
    context = {}
    context["self"] = [context, context]
    with pytest.raises(RequestError, match=r"^context"):
        RouteRequest.parse({"text": "a", "context": context})


KEYS = """messages text role content parts type input contents model task params message method id
    data kwargs context thought guardContent trigger prompt conversation config session_id agents
    gen_ai.input.messages""".split()  # noqa: SIM905
LEAVES = ["user", "human", "ai", "tool", "text", "user_input", "tasks/get", "", "\ud83d", None, 1]


def any_value(chance, depth):
    """Hypothesis takes a hundred times as long over each, and few random bodies are valid."""
    shape = chance.randrange(4 if depth else 1)
    if shape == 0:
        return chance.choice(LEAVES)
    if shape == 1:
        return [any_value(chance, depth - 1) for _ in range(chance.randrange(3))]
    keys = chance.sample(KEYS if shape == 2 else KEYS[1:6], chance.randrange(4))
    return {key: any_value(chance, depth - 1) for key in keys}


def test_any_mix_of_dialects_is_read_or_refused():
    chance, count, with_words = random.Random(0), 4000, 0
    for _ in range(count):
        body = {key: any_value(chance, 4) for key in chance.sample(KEYS, 3)}
        try:
            request = RouteRequest.parse(body)
        except RequestError:
            continue
        sent_on = RouteRequest.parse(json.loads(json.dumps(request.model_dump(exclude_none=True))))
        assert sent_on.turns() == request.turns()
        assert sent_on.ends_without_words() == request.ends_without_words()
        with_words += bool(request.turns())
    assert with_words > count / 100
