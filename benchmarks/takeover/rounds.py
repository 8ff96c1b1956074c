"""The steps of docs/replace-a-prompt.md, through the real commands, service and console."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean

import httpx

from benchmarks.cases import WORK, rows_of
from benchmarks.takeover.old_router import old_choices
from router_model import Router
from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.schema.identity import clipped
from router_model.switching import Call, assess_switch
from serving.store.labels import Draw
from tests.support.llm import scripted_endpoint
from tests.support.processes import eventually, run, service
from tests.support.tiny import write_rows
from training.data.rows import Row

ROUNDS, ROWS, LABELS, DRAWS = 3, 500, 100, 1000

Old = Callable[[Row], str]


def model_of(name: str, rounds: int = ROUNDS) -> Path:
    return WORK.resolve() / f"takeover_{name}" / f"model-{rounds}"


def take_over(name: str, data: Path, scratch: Path, *train_options: object) -> dict[str, float]:
    """The advice comes from the validation rows, and the test rows only measure."""
    splits = ("train", "validation", "test")
    train, validation, test = (rows_of(data / name / f"{split}.jsonl") for split in splits)
    choices = old_choices(train, train + validation + test)
    stream = random.Random(0).sample(train, ROWS * (1 + ROUNDS))

    def old(row: Row) -> str:
        return choices[clipped(row.text)]

    def retrain(rounds: int, *more: str) -> None:
        logs = "--logs", "choices.jsonl", *more, "--labelled-by", "model"
        run("train", *logs, "--out", model_of(name, rounds), *train_options, cwd=scratch)

    logged = [{"text": row.text, "agent": old(row)} for row in stream[:ROWS]]
    write_rows(scratch / "choices.jsonl", logged)
    retrain(0)
    with scripted_endpoint(lambda call: choices[call.request]) as endpoint:
        llm = "--llm", endpoint.url, "--llm-model", "old", "--store", scratch / "store.db"
        for done in range(1, 1 + ROUNDS):
            with service(model_of(name, done - 1), *llm, "--llm-timeout-ms", "60000") as started:
                _send(started.url, [{"text": row.text} for row in stream[done * ROWS :][:ROWS]])
            exported = run("export", "--store", "store.db", cwd=scratch).stdout
            (scratch / "learned.jsonl").write_text(exported, "utf-8")
            retrain(done, *(("--logs", "learned.jsonl") if exported else ()))
    first, last = (_calls(model_of(name, done), test, old) for done in (0, ROUNDS))
    labels, advised = _advice(model_of(name), validation, old, scratch)
    default, accuracy = Router.load(model_of(name)).policy.threshold, _accuracy(last, 2)
    return {
        "covered": min(_coverage(first), _coverage(last)),
        "first_calls": mean(call.confidence < default for call in first),
        "calls": mean(call.confidence < default for call in last),
        "old": accuracy,
        "whole": _accuracy(last, default),
        "labels": labels,
        "threshold": advised,
        "advised_calls": mean(call.confidence < advised for call in last),
        "advised_loss": accuracy - _accuracy(last, advised),
    }


def _send(url: str, bodies: list[dict]) -> list[dict]:
    answer = httpx.post(f"{url}/route/batch", json={"requests": bodies}, timeout=3600)
    return answer.raise_for_status().json()["decisions"]


def _calls(model: Path, rows: Sequence[Row], old: Old) -> list[Call]:
    router, calls = Router.load(model), []
    for row in rows:
        decision = router.route(row.request())
        first = (decision.candidates[0].agent, decision.confidence)
        chosen = (OUT_OF_SCOPE, 0.0) if decision.reason == "out_of_scope" else first
        calls.append(Call(*chosen, old(row), row.agent))
    return calls


def _accuracy(calls: Sequence[Call], threshold: float) -> float:
    """Below the threshold, the old router decides."""
    chosen = (call.router if call.confidence >= threshold else call.incumbent for call in calls)
    return mean(agent == call.label for agent, call in zip(chosen, calls, strict=True))


def _coverage(calls: Sequence[Call]) -> float:
    """Each draw is new traffic of 1,000 calls, and the labels of 100 of its disagreements."""
    truth, chance, covered = _accuracy(calls, 0) - _accuracy(calls, 2), random.Random(0), 0
    for _ in range(DRAWS):
        traffic = sorted(chance.choices(calls, k=1000), key=lambda one: one.router == one.incumbent)
        unlabelled = [call._replace(label=None) for call in traffic[LABELS:]]
        low, high = assess_switch(traffic[:LABELS] + unlabelled, 0.5).alone.interval
        covered += low <= truth <= high
    return covered / DRAWS


def _advice(model: Path, rows: Sequence[Row], old: Old, scratch: Path) -> tuple[int, float]:
    """Label disagreements, a hundred at a time, until the console advises a threshold."""
    with (
        service(model, "--store", scratch / "beside.db") as started,
        httpx.Client(base_url=f"{started.url}/console/api", timeout=600) as console,
    ):
        sent = _send(started.url, [{"text": row.text, "incumbent": old(row)} for row in rows])
        truth = {one["decision_id"]: row.agent for one, row in zip(sent, rows, strict=True)}
        eventually(lambda: (console.get("switch").json() or {}).get("calls") == len(rows), 120)
        labels = 0
        while cards := console.get("disagreements", params={"limit": LABELS}).json()["groups"]:
            for card in cards:
                ids = [card["members"][0]["decision_id"]]
                label = {"decision_ids": ids, "agent": truth[ids[0]], "sampled": Draw.DISAGREEMENT}
                console.post("label", json=label).raise_for_status()
            labels += len(cards)
            if console.get("switch").json()["advised"]:
                break
        advised = console.get("switch").json()["advised"]
    return labels, advised["threshold"] if advised else 1.0
