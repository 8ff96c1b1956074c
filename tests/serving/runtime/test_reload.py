import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx

from router_model import Router
from tests.support.processes import eventually, service


def test_workers_reload_the_model_and_the_rules_and_keep_the_last_good_ones(
    tiny_model, released_model, tmp_path
):
    folder, rules = shutil.copytree(released_model, tmp_path / "model"), tmp_path / "rules.yaml"
    rules.write_text("default_agent: first")
    old, new = (Router.load(path).manifest.model_version for path in (released_model, tiny_model))
    stop = threading.Event()
    with (
        service(folder, "--workers", "2", "--rules", rules) as started,
        ThreadPoolExecutor() as pool,
    ):

        def ask():
            answer = httpx.post(f"{started.url}/route", json={"text": ""}, timeout=60)
            return answer.raise_for_status().json()["model_version"], answer.json()["agent"]

        def load():
            while not stop.wait(0.02):
                ask()

        def settles_on(*expected):
            eventually(lambda: {ask() for _ in range(20)} == {expected})

        def complains_of(cause):
            eventually(
                lambda: cause in str(httpx.get(f"{started.url}/model").json()["reload_error"])
            )

        traffic = pool.submit(load)
        try:
            shutil.copytree(tiny_model, folder, dirs_exist_ok=True, ignore=lambda *_: ["head.npz"])
            complains_of("head.npz does not match")
            rules.write_text("default_agent: second")
            settles_on(old, "second")
            shutil.copy(tiny_model / "head.npz", folder)
            settles_on(new, "second")
            rules.write_text("rules: [{agent: x}]")
            complains_of("rules.yaml, line 1")
            settles_on(new, "second")
        finally:
            stop.set()
        traffic.result()
