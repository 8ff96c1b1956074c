"""Who a caller is."""

import hashlib

import pytest
from starlette.requests import HTTPConnection

from server_platform.auth import ApiKeys, Caller, named
from server_platform.errors import ApiError
from serving.runtime.settings import Settings


def _sending(**headers: str) -> HTTPConnection:
    lines = [(name.encode(), value.encode()) for name, value in headers.items()]
    return HTTPConnection({"type": "http", "path": "/", "headers": lines})


def test_a_caller_has_the_name_and_the_role_of_its_key(monkeypatch):
    monkeypatch.setenv("REACH_API_KEYS", "one, two")
    monkeypatch.setenv("REACH_ADMIN_KEYS", '{"operations": "three"}')
    settings = Settings.load(model=".")
    keys = ApiKeys(settings.api_keys, settings.admin_keys)

    one, two, three = (
        keys.authenticate(_sending(authorization=f"Bearer {key}"))
        for key in ("one", "two", "three")
    )

    assert three == Caller("operations", is_admin=True)
    assert not one.is_admin
    assert one.name != two.name
    assert named(["one"]) == {one.name: "one"}
    assert one.name.removeprefix("key-") not in "one" + hashlib.sha256(b"one").hexdigest()
    assert "three" not in repr(keys) + repr(settings)


def test_a_key_that_acts_for_another_caller_only_routes_and_cannot_pose_as_another_key():
    relayed = _sending(**{"authorization": "Bearer root", "x-reach-on-behalf-of": "%E5%BA%97"})

    assert ApiKeys({}, {"gateway": "root"}).authenticate(relayed) == Caller("gateway/店", False)
    with pytest.raises(ApiError, match="needs an admin key"):
        ApiKeys({}, {}, loopback_only=False).authorize_admin(relayed)


def test_with_no_keys_a_local_caller_is_an_admin_and_another_host_name_gets_a_hint():
    keys, from_docker = ApiKeys({}, {}), _sending(host="host.docker.internal:8080")

    assert keys.authorize_admin(_sending(host="localhost:8080")) == Caller(None, is_admin=True)
    assert ApiKeys({}, {}, loopback_only=False).authorize_admin(from_docker).is_admin
    with pytest.raises(ApiError, match=r"host\.docker\.internal.*--no-auth"):
        keys.authorize_admin(from_docker)
