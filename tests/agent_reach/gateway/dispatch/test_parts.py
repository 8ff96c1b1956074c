from dataclasses import replace

import pytest
from fastapi import FastAPI

from agent_reach.gateway.dispatch.parts import part_envelope, part_messages
from router_model import Part
from tests.support.reach import gateway
from tests.support.threads import serving

PIECES = ["book a room", "claim this fare"]
MAIL = "> From: Accounts\n> Your taxi on 3 May cost 41 euros."


@pytest.mark.parametrize(
    ("message", "pieces", "expected"),
    [
        ("book a room, and then claim this fare", PIECES, PIECES),
        ("订个会议室，然后报销车费", ["订个会议室", "报销车费"], ["订个会议室", "报销车费"]),
        (
            f"Hi,\nbook a room and claim this fare\n\n{MAIL}",
            PIECES,
            [f"Hi,\n{piece}\n\n{MAIL}" for piece in PIECES],
        ),
        (
            f"book a room\n\n{MAIL}\n\nclaim this fare",
            PIECES,
            [f"book a room\n\n{MAIL}", f"{MAIL}\n\nclaim this fare"],
        ),
        (
            "book a room taxi.pdf claim this fare",
            PIECES,
            ["book a room taxi.pdf", "taxi.pdf claim this fare"],
        ),
    ],
    ids=["joined", "joined in Chinese", "around", "between", "a file between"],
)
def test_a_part_gets_all_of_the_message_but_the_other_asks(message, pieces, expected):
    assert part_messages(message, pieces) == expected


IMAGE = {"type": "image_url", "image_url": {"url": "x"}}
FILE = {"inlineData": {"data": "AA=="}}


@pytest.mark.parametrize(
    "form",
    [
        lambda text: {"role": "user", "content": text},
        lambda text: {"role": "user", "content": [{"type": "text", "text": text}, IMAGE]},
        lambda text: {"role": "user", "parts": [{"text": text}, FILE]},
        lambda text: {"type": "human", "data": {"content": text}},
    ],
    ids=["openai", "with an image", "gemini", "langchain"],
)
def test_a_part_replaces_the_last_words_and_keeps_the_other_messages(form):
    later = [{"type": "function_call_output", "output": "17"}, {"role": "user", "content": [IMAGE]}]

    def task(task_id, text):
        return {"task": {"id": task_id, "input": {"messages": [form("hi"), form(text), *later]}}}

    assert part_envelope(task("t", "this and that"), "that", "t.2") == task("t.2", "that")


def test_a_quoted_mail_reaches_the_agent_of_each_part(agents, fixed_router, tmp_path):
    """The tiny model cannot tell a mail from an ask, so this router's parts are given."""
    names, router = ("travel", "billing"), FastAPI()
    parts = tuple(
        Part(name, "model", "confident", 0.9, 0.5, (), None, piece)
        for name, piece in zip(names, PIECES, strict=True)
    )
    decision = replace(fixed_router.route("hotel flight taxi"), parts=parts)
    router.post("/route")(lambda: decision.to_dict())
    endpoints = {name: {"endpoint": f"{agents.url}/sdk/{name}/run"} for name in names}
    with (
        serving(router) as url,
        gateway(
            tmp_path, {"router": url, "router_timeout_ms": 20_000, "agents": endpoints}
        ) as caller,
    ):
        output = caller.reach(f"book a room and claim this fare\n\n{MAIL}").json()["output"]
    assert [(part["text"], part["output"]["summary"]) for part in output["parts"]] == [
        (piece, f"{name}: {piece}\n\n{MAIL}") for name, piece in zip(names, PIECES, strict=True)
    ]
