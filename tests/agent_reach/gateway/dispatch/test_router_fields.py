"""What the gateway tells a routing service that asks a language model, and how long it waits."""

import json
import threading

import httpx

from tests.support.llm import scripted_endpoint
from tests.support.processes import eventually, service
from tests.support.reach import envelope, gateway, with_time_enough


def test_a_language_model_decides_within_the_callers_time(agents, fixed_model, tmp_path):
    released = threading.Event()

    def reply(call):
        if "hangs" in call.prompt:
            released.wait(60)
        return "travel"

    with scripted_endpoint(reply) as llm:
        options = "--llm", llm.url, "--llm-model", "m", "--llm-timeout-ms", "60000"
        with service(fixed_model, "--store", tmp_path / "store.db", *options) as router:
            listed = {n: {"endpoint": f"{agents.url}/plain/{n}"} for n in ("travel", "general")}
            config = {"router": router.url, "router_timeout_ms": 60_000, "agents": listed}
            with gateway(tmp_path, config | {"default_agent": "general"}) as caller:
                body = envelope("qwv xkcd", context={"user_id": "ann"})
                body |= {"incumbent": "billing", "threshold": 1}
                decision = caller.post("/v1/agent/reach", json=body).json()["routing"]["decision"]
                assert (decision["agent"], decision["source"]) == ("travel", "llm")
                given = {name: decision[name] for name in ("decision_id", "candidates")}
                assert agents.seen[-1][1]["routing"] == given

                def hurried(limit_ms):
                    context = {"expires_in": 2 * limit_ms / 1000}
                    body = envelope("qwv hangs", context=context) | {"threshold": 1}
                    return caller.post("/v1/agent/reach", json=body).json()["routing"]["agent"]

                assert with_time_enough(hurried) == "general"
                released.set()
            export = f"{router.url}/console/api/export?form=jsonl"
            row = json.loads(eventually(lambda: httpx.get(export).text).splitlines()[0])
    assert (row["agent"], row["user_id"], row["incumbent"]) == ("travel", "ann", "billing")
