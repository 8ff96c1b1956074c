from itertools import combinations

import httpx
import pytest

from router_model import Router
from router_model.agents.capabilities import Capability, load_capabilities
from router_model.model.encoder import Encoder
from router_model.routing.overlay import Overlay
from serving.runtime.live_router import LiveRouter
from serving.runtime.settings import Settings
from serving.store import agents
from tests.released.sampling.world import LOGGED, TOPICS
from tests.support.processes import eventually, run, service
from tests.support.reach import gateway
from tests.support.wire import Raw

FILE = "description: qqq xxx zzz\nexamples: [qqq zzz, xxx qqq]"


def test_every_worker_sees_an_agent_added_and_deleted(fixed_model):
    with service(
        fixed_model, "--workers", "2", REACH_API_KEYS="a", REACH_ADMIN_KEYS="root"
    ) as started:
        headers = {"Authorization": "Bearer root", "Connection": "close"}
        client = httpx.Client(base_url=started.url, headers=headers, timeout=60)

        def firsts():
            answers = (client.post("/route", json={"text": "zzz qqq"}).json() for _ in range(12))
            return {answer["candidates"][0]["agent"] for answer in answers}

        assert (
            client.put(
                "/agents/新/a", content=FILE, headers={"Authorization": "Bearer a"}
            ).status_code
            == 403
        )
        stored = {"name": "新/a", "trained": False, "enabled": True, "warnings": []}
        assert client.put("/agents/新/a", content=FILE).json() == stored
        eventually(lambda: firsts() == {"新/a"})
        client.put("/agents/新/a", content="enabled: false").raise_for_status()
        eventually(lambda: "新/a" not in firsts())
        client.put("/agents/新/a", content="enabled: true").raise_for_status()
        eventually(lambda: firsts() == {"新/a"})
        trained = client.put("/agents/billing", json={"examples": ["qqq"]}).json()
        assert trained["trained"]
        assert trained["warnings"][0].startswith('"examples": the model was trained on this agent')
        for name, body in [
            ("x", "- a\n- b"),
            ("x", "examples: {a: b}"),
            ("x", ""),
            ("Out of scope", FILE),
        ]:
            assert client.put(f"/agents/{name}", content=body).status_code == 422
        assert [
            client.delete(f"/agents/{name}").status_code for name in ("新/a", "新/a", "travel")
        ] == [200, 404, 409]
        eventually(lambda: "新/a" not in firsts())

        def outcomes():
            body = {"text": "flight hotel taxi"}
            answers = (client.post("/route", json=body).json() for _ in range(12))
            return {(answer["agent"], answer["reason"]) for answer in answers}

        typo = client.put("/agents/travel", content="enable: false").json()
        assert typo["enabled"]
        assert 'Did you mean "enabled"?' in typo["warnings"][0]
        assert not client.put("/agents/travel", content="enabled: false").json()["enabled"]
        eventually(lambda: outcomes() == {("general", "agent_unavailable")})
        clash = client.put("/agents/trips", json={"aliases": "travel"})
        assert (clash.status_code, clash.json()["error"]["code"]) == (409, "name_conflict")
        client.delete("/agents/travel").raise_for_status()
        assert client.put("/agents/trips", json={"aliases": "travel"}).json()["trained"]
        eventually(lambda: outcomes() == {("trips", "confident")})


@pytest.mark.parametrize("where", ["service", "in process"])
def test_an_agent_that_brings_its_file_is_routable_at_once(fixed_model, tmp_path, where):
    store = tmp_path / "store.db"
    with service(fixed_model, "--store", store) as router:
        config = {
            "router": router.url if where == "service" else str(fixed_model),
            "router_timeout_ms": 20_000,
        }
        with (
            gateway(tmp_path, config) as caller,
            Raw(caller.server.url) as agent,
            Raw(caller.server.url) as client,
        ):
            reply = agent.ask("REGISTER", {"id": "newcomer", "capability_file": FILE})
            assert reply["result"]["payload"]["routable_by_intent"]
            client.register().request(None, "zzz qqq", kind="intent")
            assert agent.next()["params"]["payload"]["input_data"] == "zzz qqq"
    if where == "service":
        (tmp_path / "added.yaml").write_text(
            run("export", "--store", store, "--agents", cwd=tmp_path).stdout
        )
        assert load_capabilities(tmp_path / "added.yaml")[0].examples == ("qqq zzz", "xxx qqq")


def test_an_added_agent_gets_its_examples_and_no_trained_agents_requests(stored_bundle):
    """How far it reaches beyond its examples depends on a real encoder, and is a benchmark."""

    def texts(topic, template):
        return [template.format(*pair) for pair in combinations(TOPICS[topic][0].split(), 2)]

    file = Capability("parking", examples=tuple(texts("parking", "what about the {} {} today")))
    before, after = Router(stored_bundle), Router(Overlay(stored_bundle).over([file]))
    assert "parking" not in [agent.name for agent in before.agents]
    assert {after.route(text).agent for text in file.examples} == {"parking"}
    others = [text for topic in LOGGED for text in texts(topic, "my {} {} is wrong")]
    assert [after.route(one).agent for one in others] == [before.route(one).agent for one in others]


def test_added_agents_are_not_encoded_again_after_a_restart_or_new_rules(
    fixed_model, store, tmp_path, monkeypatch
):
    rules, encoded, embed = tmp_path / "rules.yaml", [], Encoder.embed
    rules.write_text("default_agent: first")
    monkeypatch.setattr(Encoder, "embed", lambda *call: encoded.append(call[1]) or embed(*call))
    settings = Settings.load(model=fixed_model, rules=rules)
    for number in range(5):
        agents.VectorCache(store).get(f"of an earlier model {number}", bytes)
    agents.put(store, Capability("added", examples=("qqq zzz", "xxx qqq")))
    try:
        first = LiveRouter(fixed_model, settings, store).router.route("zzz qqq")
        with store.reading() as connection:
            (kept,) = connection.execute("SELECT count(*) FROM agent_vectors").fetchone()
        assert (encoded.count("xxx qqq"), kept) == (1, 1)
        live = LiveRouter(fixed_model, settings, store)
        with live.watching():
            rules.write_text("default_agent: second")
            eventually(lambda: live.router.policy.rules.default_agent == "second")
    finally:
        agents.delete(store, "added")
    assert encoded.count("xxx qqq") == 1
    assert live.router.route("zzz qqq").candidates == first.candidates
