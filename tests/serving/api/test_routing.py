import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support import tiny
from tests.support.processes import http, run, service

_UNIQUE = ("decision_id", "trace_id")


def without_ids(answer):
    return {name: value for name, value in answer.items() if name not in _UNIQUE}


@pytest.fixture
def client(fixed_service):
    with httpx.Client(base_url=fixed_service.url, timeout=60) as opened:
        yield opened


def test_alone_in_a_batch_and_in_the_library_agree(client, fixed_router):
    bodies = [{"text": line["text"]} for line in tiny.rows(6, seed=5)]
    bodies += [{"text": " "}, {"text": "zz-1"}, {"text": "x", "context": {"user": {"tier": "vip"}}}]
    expected = [without_ids(fixed_router.route(body).to_dict()) for body in bodies]
    batch = client.post("/route/batch", json={"requests": bodies}).json()["decisions"]
    assert list(map(without_ids, batch)) == expected
    assert [without_ids(client.post("/v1/route", json=body).json()) for body in bodies] == expected
    assert len({answer["decision_id"] for answer in batch}) == len(bodies)
    assert batch[-1]["agent"] == "concierge"


def test_a_follow_up_stays_with_the_current_agent_or_the_earlier_turns(client):
    image = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "x"}}]}
    result = {"role": "tool", "content": {"invoice": "refund payment"}}
    bodies = [
        {"text": "👍", "current_agent": "travel"},
        {"text": "👍", "current_agent": "billing"},
        {"text": "👍"},
        {"messages": [{"role": "user", "content": "hotel flight taxi"}, result, image]},
    ]
    alone = [client.post("/route", json=body).json() for body in bodies]
    batch = client.post("/route/batch", json={"requests": bodies}).json()["decisions"]
    for answers in (alone, batch):
        assert [answer["agent"] for answer in answers] == ["travel", "billing", "general", "travel"]


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/route", b"{}", 422),
        ("/route", b"{", 400),
        ("/route", b"\xff\xfe\x00", 400),
        ("/route", b"[" * 100_000, 400),
        ("/route", b" " * 200_001, 413),
        ("/route/batch", json.dumps({"requests": [{"text": "a"}] * 51}), 413),
        ("/absent", b"{}", 404),
    ],
    ids=lambda value: str(value)[:14],
)
def test_an_error_has_a_code_and_a_message(client, path, body, status):
    answer = client.post(path, content=body)
    assert (answer.status_code, set(answer.json()["error"])) == (status, {"code", "message"})


def test_what_the_service_says_of_itself(client, fixed_router):
    assert [agent["name"] for agent in client.get("/agents").json()["agents"]] == sorted(
        tiny.TOPICS
    )
    assert client.get("/model").json()["model_version"] == fixed_router.manifest.model_version
    assert client.get("/healthz").status_code == 200
    assert client.get("/").headers["location"] == "console"


def test_a_converted_model_and_a_mistaken_rule_are_announced(released_model, client, tmp_path):
    rule = "rules: [{name: a, agent: travel, match: [{field: context.page, equals: x}]}]"
    (tmp_path / "rules.yaml").write_text(rule)
    with service(released_model, "--rules", tmp_path / "rules.yaml") as started:
        model, log = http.get(f"{started.url}/model").json(), started.log.read_text()
    assert "converted from format 1. Training again" in model["converted"]
    assert log.count(model["converted"]) == 1
    assert "context.page" in model["warnings"][0]
    fresh = client.get("/model").json()
    assert (fresh["converted"], fresh["context_fields"], fresh["warnings"]) == (None, [], [])


def test_no_generated_request_causes_a_server_error(fixed_service, tmp_path):
    checks = "not_a_server_error,response_schema_conformance,content_type_conformance"
    options = [
        "--checks",
        checks,
        "--max-examples",
        30,
        "--seed",
        1,
        "--phases",
        "examples,coverage,fuzzing",
    ]
    done = run(
        "run", f"{fixed_service.url}/openapi.json", *options, program="schemathesis", cwd=tmp_path
    )
    assert "passed" in done.stdout


def test_keys(fixed_model):
    with service(fixed_model, REACH_API_KEYS="a,b", REACH_ADMIN_KEYS="root") as started:

        def ask(key):
            body, headers = {"text": "rain", "explain": True}, {"Authorization": f"Bearer {key}"}
            return http.post(f"{started.url}/route", json=body, headers=headers)

        assert ask("wrong").status_code == http.get(f"{started.url}/agents").status_code == 401
        assert ask("b").json()["explanation"]["nearest"][0]["text"] is None
        assert "rain" in ask("root").json()["explanation"]["nearest"][0]["text"]


def test_workers_share_metrics_log_no_text_and_stop_cleanly(fixed_model):
    with service(fixed_model, "--workers", "2", "--threshold", "1") as started:

        def ask(number):
            body, headers = {"text": "private rain"}, {"X-Trace-Id": f"t-{number}"}
            return http.post(f"{started.url}/route", json=body, headers=headers)

        with ThreadPoolExecutor(4) as pool:
            answers = list(pool.map(ask, range(20)))
        assert answers[7].headers["x-trace-id"] == answers[7].json()["trace_id"] == "t-7"
        assert {answer.json()["source"] for answer in answers} == {"default"}
        lines = http.get(f"{started.url}/metrics").text.splitlines()
        assert (
            sum(
                float(line.split()[-1])
                for line in lines
                if line.startswith("reach_decisions_total")
            )
            == 20
        )
        started.process.terminate()
        assert started.process.wait(60) == 0
        log = started.log.read_text()
    assert "private" not in log
    assert "t-7" in {json.loads(line).get("trace_id") for line in log.splitlines()}
