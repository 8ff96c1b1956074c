"""The states that earlier gateways wrote open whole. The files in `stores` never change."""

import json
import shutil
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.support.reach import agents_app, gateway
from tests.support.servers import redis
from tests.support.threads import serving

STORES = Path(__file__).with_name("stores")
WITH_HINTS = sorted(path.name for path in STORES.glob("gateway-*-hints.*"))


@contextmanager
def opened(folder, name, config):
    state = shutil.copy(STORES / name, folder)
    with ExitStack() as stack:
        if "redis" in name:
            options = "--appendonly", "no", "--dbfilename", name
            state = stack.enter_context(redis(folder, *options)).url
        yield stack.enter_context(gateway(folder, config | {"state": state}))


@pytest.mark.parametrize("name", sorted(path.name for path in STORES.glob("gateway-*[0-9].*")))
def test_a_gateway_state(tmp_path, name):
    with opened(tmp_path, name, {"retention_days": 36_500}) as caller:
        assert caller.get("/v1/tasks/kept").json()["output_summary"] == "a: hello"
        assert caller.get("/v1/grants?user_id=u").json()["grants"][0]["allowed"]
        assert caller.get("/v1/audit").json()["calls"][0]["outcome"] == "succeeded"
        assert len(caller.get("/v1/traces/kept").json()["spans"]) == 3
        later = [caller.get(f"/v1/{kind}").json()[kind] for kind in ("workflows", "agents")]
        assert list(map(len, later)) == [name != "gateway-1.db"] * 2
        assert caller.get("/v1/tasks?agent=a&q=kept").json()["tasks"][0]["task_id"] == "kept"
        has_names = name in ("gateway-3.db", "gateway-redis-2.rdb")
        approval = caller.get("/v1/audit").json()["calls"][0]["approval"]
        assert (approval and approval["by"]) == ("operator" if has_names else None)
        assert caller.post("/v1/tools/t").status_code == 403
        caller.put("/v1/suspensions/another").raise_for_status()
        assert caller.get("/v1/audit").json()["calls"][0]["outcome"] == "denied"
        assert len(caller.get("/v1/actions").json()["actions"]) == (3 if has_names else 1)


@pytest.mark.parametrize("name", WITH_HINTS)
def test_what_was_never_to_expire_outlasts_the_upgrade_and_grants_still_hold(tmp_path, name):
    grant, admin = {"user_id": "u", "agent": "billing", "tool": "t"}, {"X-Reach-Key": "admin"}

    began = int(time.time())

    def status(session):
        context = {"user_id": "u", "session_id": session, "billing": {"tool": ["t"]}}
        return caller.reach(context=context, target_agent="billing").status_code

    with serving(agents_app("billing")) as url:
        config = {
            "retention_days": 120 / 86_400,
            "api_keys": ["key"],
            "admin_keys": ["admin"],
            "tools": {"t": {"endpoint": f"{url}/plain/t"}},
            "agents": {"billing": {"endpoint": f"{url}/sdk/billing/run", "tools": ["t"]}},
        }
        with opened(tmp_path, name, config) as caller:
            hints = map(json.loads, caller.get("/v1/feedback", headers=admin).text.splitlines())
            texts = [hint["messages"][0]["content"] for hint in hints]
            assert texts == ["invoice refund 发票", "hotel"]
            (call,) = caller.get("/v1/audit", headers=admin).json()["calls"]
            assert call["arguments"] == {"title": "周报"}
            assert began <= call["kept_since"] <= time.time()
            assert (status("any"), status("revoked")) == (200, 403)
            caller.request("DELETE", "/v1/grants", json=grant, headers=admin)
            assert (status("any"), caller.get("/v1/grants?user_id=u").json()["grants"]) == (403, [])
            caller.delete("/v1/users/u", headers=admin).raise_for_status()
            assert "周报" not in caller.get("/v1/audit", headers=admin).text
