"""What the manual's prose gives its reader, made before the example that needs it."""

import csv
import json
import shutil
import sys

import httpx

from tests.support.vendors import called, response, said, vendor_server

_NEEDS = {}


def give(example, terminal, own):
    """A page's `own` functions take the place of those here that have the same words."""
    for words, make in (_NEEDS | own).items():
        if words in example.code:
            make(terminal)


def before(words):
    """The function is called before each example that has these words."""
    return lambda make: _NEEDS.setdefault(words, make)


@before(".venv/bin/activate")
def an_installation(terminal):
    (terminal.folder / ".venv").symlink_to(sys.prefix)


@before("--logs requests.csv")
def a_table(terminal):
    log = (terminal.folder / "logs/requests.jsonl").read_text("utf-8")
    with (terminal.folder / "requests.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, ["text", "agent"], extrasaction="ignore")
        table.writeheader()
        table.writerows(row for row in map(json.loads, log.splitlines()) if "text" in row)


@before("reach-router import")
def few_logs(terminal):
    """Importing routes each row, and twenty show as much as all."""
    log = terminal.folder / "logs/requests.jsonl"
    log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[:20]))


@before("archive/")
def an_archive(terminal):
    shutil.copytree(terminal.folder / "test", terminal.folder / "archive")
    terminal.placeholders["--ray auto"] = "--ray local"  # there is no cluster to join


@before("@parking_agent.yaml")
def a_capability_file(terminal):
    (terminal.folder / "parking_agent.yaml").write_text("examples: [where can I park my car]")


@before("d-62f0a9c4d1e8b735")
def a_decision(terminal):
    url = terminal.adapted("http://127.0.0.1:8080/route")
    decision = httpx.post(url, json={"text": "我还有几天年假"}, timeout=60).json()
    terminal.placeholders["d-62f0a9c4d1e8b735"] = decision["decision_id"]


@before("python example_agents.py")
def free_ports_for_the_agents(terminal):
    for name in ("example_agents.py", "gateway.yaml"):
        file = terminal.folder / name
        file.write_text(terminal.adapted(file.read_text("utf-8")), "utf-8")


@before("mlflow")
def a_registry(terminal):
    if not (registry := terminal.folder / "mlflow.db").exists():
        shutil.copy(terminal.trained.with_name("mlflow.db"), registry)


@before("OpenAI().responses")
def a_language_model_that_names_an_agent(terminal):
    terminal.enter_context(vendor_server()).will_answer(response(said("general_agent")))


@before("Runner.run")
def a_language_model_that_hands_off(terminal):
    answers = said("Done."), called("transfer_to_general_agent"), said("Fish.")
    terminal.enter_context(vendor_server()).will_answer(*map(response, answers))
