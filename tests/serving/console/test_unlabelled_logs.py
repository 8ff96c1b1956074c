"""The commands of docs/unlabelled.md. The tiny model stands in for what `train` would make."""

import json
import shutil

import httpx
from typer.main import get_command

from router_cli.main import app
from tests.manual.examples import commands_of, examples_of
from tests.support import tiny
from tests.support.processes import eventually, run, service


def test_the_manual_leads_from_raw_logs_to_a_precision_target(fixed_model, tmp_path):
    examples = examples_of("docs/unlabelled.md")
    script = "".join(example.code for example in examples if example.language == "sh")
    (described,) = (example.code for example in examples if example.language == "yaml")
    lines = [command.words[1:] for command in commands_of(script)]
    commands = {line[0]: line for line in lines}
    for name, *options in lines:
        if name == "train":
            get_command(app).commands[name].make_context(name, options)
    truth = {line["text"]: line["agent"] for line in tiny.rows(60, seed=11)}
    shutil.copytree(fixed_model, tmp_path / "model")
    for folder in ("logs", "agents"):
        (tmp_path / folder).mkdir()
    tiny.write_rows(tmp_path / "logs" / "raw.jsonl", [{"text": text} for text in truth])
    (tmp_path / "agents" / "all.yaml").write_text(described)
    assert "reach-router import" in run(*commands["check"], cwd=tmp_path).stdout
    run(*commands["import"], cwd=tmp_path)

    _, model, option, store = commands["serve"]
    with service(tmp_path / model, option, tmp_path / store) as started:
        client = httpx.Client(base_url=started.url, timeout=60)
        for path in ("groups?limit=3", "queue?mode=sample&limit=100"):
            for card in client.get(f"/console/api/{path}").json()["groups"]:
                label = {
                    "decision_ids": [member["decision_id"] for member in card["members"]],
                    "agent": truth[card["members"][0]["text"]],
                    "sampled": card["kind"] == "sample",
                }
                client.post("/console/api/label", json=label).raise_for_status()
        *export, _, file = commands["export"]
        (tmp_path / file).write_text(printed := run(*export, cwd=tmp_path).stdout, "utf-8")
        assert sum("sample" in json.loads(line) for line in printed.splitlines()) == 100
        run(*commands["calibrate"], cwd=tmp_path)
        eventually(lambda: "reach_precision_target 0.9\n" in client.get("/metrics").text, 60)
