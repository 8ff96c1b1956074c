from contextlib import ExitStack
from uuid import uuid4

import pytest

from tests.support.processes import free_port, service
from tests.support.reach import agents_app, closed_port, gateway
from tests.support.servers import redis
from tests.support.threads import serving
from tests.support.wire import Raw


@pytest.fixture(scope="package")
def agents():
    app = agents_app("billing", "travel", "weather", "general", "Tooled")
    with serving(app) as url:
        app.state.url = url
        yield app.state


@pytest.fixture(scope="package")
def router(fixed_model, tmp_path_factory):
    store = tmp_path_factory.mktemp("router") / "store.db"
    with service(fixed_model, "--store", store) as started:
        started.store = store
        yield started


@pytest.fixture(scope="package", params=["sqlite", "redis"])
def storage(request, tmp_path_factory):
    """The settings for each kind of state."""
    if request.param == "sqlite":
        yield {}
        return
    with redis(tmp_path_factory.mktemp("redis")) as daemon:
        yield {"REACH_STORAGE_TYPE": "redis", "REACH_STORAGE_DSN": daemon.url}


@pytest.fixture
def join(caller):
    """Connects and registers. Each test has its own capability, `join.work`."""
    with ExitStack() as stack:

        def joined(works=False, key="key", **fields):
            offered = {"capabilities": [joined.work]} if works else {}
            return stack.enter_context(Raw(caller.server.url, key)).register(**offered | fields)

        joined.work = f"work-{uuid4().hex}"
        yield joined


@pytest.fixture(scope="package")
def nowhere():
    with closed_port() as url:
        yield url


@pytest.fixture(scope="package")
def caller(agents, router, storage, nowhere, tmp_path_factory):
    folder, url = tmp_path_factory.mktemp("gateway"), agents.url
    (folder / "agents").mkdir()
    (folder / "agents" / "agent_config.yaml").write_text(
        "agent_name: Tooled\ntools:\n- {name: read, scope: user_self}\n"
        "- {name: write, require_approval: true}\n"
    )
    typed = {"field": "task.type", "contains": "typed"}
    config = {
        "router": router.url,
        "router_timeout_ms": 20_000,
        "admin_keys": ["key", "second-key"],
        "agent_keys": {"guarded-*": "agent-key"},
        "max_queued": 3,
        "breaker": {"failures": 3, "open_ms": 1500},
        "capabilities": "agents",
        "callback_hosts": [url.removeprefix("http://")],
        "max_body_bytes": 100_000,
        "cohorts": {"beta": ["u-beta"]},
        "merge": {"order": ["travel"], "template": "[{agent}] {summary}"},
        "tools": {name: {"endpoint": f"{url}/plain/{name}"} for name in ("read", "write", "other")},
        "agents": {
            "billing": {"endpoint": f"{url}/sdk/billing/run", "match_rules": [typed]},
            "travel": {
                "endpoint": f"{url}/sdk/travel/run",
                "match_rules": [typed, {"field": "task.type", "equals": "slow", "mode": "async"}],
                "weight": 2,
            },
            "天气": {"endpoint": f"{url}/sdk/weather/run"},
            "general": {"endpoint": f"{url}/sdk/general/run", "may_call": ["Tooled", "general"]},
            "Tooled": {"endpoint": f"{url}/sdk/Tooled/run"},
            "plain": {"endpoint": f"{url}/plain/plain", "tools": ["other"]},
            "large": {"endpoint": f"{url}/large"},
            "down": {"endpoint": f"{nowhere}/run"},
            "versions": {
                "balance": "hash",
                "endpoints": [
                    {"url": f"{nowhere}/other", "weight": 50},
                    {"url": f"{url}/plain/a"},
                    {"url": f"{url}/plain/b"},
                    {"url": f"{url}/plain/beta", "weight": 0, "cohort": "beta"},
                ],
            },
        },
    }
    console = {"REACH_ADMIN_ENABLED": "true", "REACH_ADMIN_PORT": str(free_port())}
    with gateway(folder, config, abruptly=True, **storage, **console) as started:
        started.storage, started.console = (
            storage,
            f"http://127.0.0.1:{console['REACH_ADMIN_PORT']}",
        )
        yield started
