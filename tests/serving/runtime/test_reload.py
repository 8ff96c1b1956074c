import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx

from router_model import Router
from tests.support.processes import eventually, run, service


def client_of(started):
    """Each request has a connection of its own, and so may reach any worker."""
    return httpx.Client(base_url=started.url, headers={"Connection": "close"}, timeout=60)


def test_workers_reload_the_model_and_the_rules_and_keep_the_last_good_ones(
    fixed_model, released_model, tmp_path
):
    folder, rules = shutil.copytree(released_model, tmp_path / "model"), tmp_path / "rules.yaml"
    rules.write_text("default_agent: first")
    old, new = (Router.load(path).manifest.model_version for path in (released_model, fixed_model))
    stop = threading.Event()
    with (
        service(folder, "--workers", "2", "--rules", rules) as started,
        client_of(started) as client,
        ThreadPoolExecutor() as pool,
    ):

        def ask():
            answer = client.post("/route", json={"text": ""})
            return answer.raise_for_status().json()["model_version"], answer.json()["agent"]

        def load():
            while not stop.wait(0.02):
                ask()

        def settles_on(*expected):
            eventually(lambda: {ask() for _ in range(20)} == {expected})

        def complains_of(cause):
            eventually(lambda: cause in str(client.get("/model").json()["reload_error"]))

        traffic = pool.submit(load)
        try:
            shutil.copytree(fixed_model, folder, dirs_exist_ok=True, ignore=lambda *_: ["head.npz"])
            complains_of("head.npz does not match")
            rules.write_text("default_agent: second")
            eventually(lambda: started.logged(f"Loaded model {old}") == 4)  # twice in each worker
            settles_on(old, "second")
            shutil.copy(fixed_model / "head.npz", folder)
            settles_on(new, "second")
            rules.write_text("rules: [{agent: x}]")
            complains_of("rules.yaml, line 1")
            settles_on(new, "second")
            rules.write_text("")
            complains_of("rules.yaml: the file is empty")
            settles_on(new, "second")
        finally:
            stop.set()
        traffic.result()


def test_workers_follow_the_capability_files_and_end_with_their_parent(fixed_model, tmp_path):
    (folder := tmp_path / "agents").mkdir()
    (folder / "billing.yaml").write_text("name: billing")
    file = folder / "travel.yaml"
    with (
        service(fixed_model, "--workers", "2", "--agents", folder) as started,
        client_of(started) as client,
    ):

        def ask(text):
            answer = client.post("/route", json={"text": text}).json()
            return answer["agent"], answer["reason"]

        def settles_on(*expected, text="flight hotel taxi"):
            eventually(lambda: {ask(text) for _ in range(12)} == {expected})

        def error():
            return str(client.get("/model").json()["reload_error"])

        settles_on("travel", "confident")
        file.write_text("name: travel\nenabled: false")
        eventually(lambda: started.logged("capability files of 2 agents") == 2)  # both workers
        settles_on("general", "agent_unavailable")
        assert not client.put("/agents/travel", json={}).json()["enabled"]
        for broken, cause in [("", "describes no agent"), ("name: x\naliases: billing", "alias")]:
            file.write_text(broken)
            eventually(lambda cause=cause: cause in error())
            settles_on("general", "agent_unavailable")
        file.write_text("name: trips\naliases: travel\n---\nname: new\nexamples: [qqq zzz]")
        eventually(lambda: started.logged("capability files of 3 agents") == 2)
        settles_on("trips", "confident")
        assert error() == "None"
        assert client.put("/agents/travel", json={}).status_code == 409
        listed = client.get("/agents").json()["agents"]
        assert [agent["name"] for agent in listed] == ["billing", "trips", "天气", "new"]

        def port_is_free():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", httpx.URL(started.url).port)) != 0

        started.process.kill()
        eventually(port_is_free)


def test_a_broken_capability_file_stops_the_start_with_one_message(fixed_model, tmp_path):
    (tmp_path / "a.yaml").write_text("name: a\nenabled: perhaps")
    done = run("serve", fixed_model, "--agents", "a.yaml", cwd=tmp_path, status=2)
    assert done.stderr == 'error: a.yaml, line 2: enabled must be true or false, not "perhaps".\n'
