"""Every example of the manual runs, in the example workspace and with the model trained on it.

A page may have a set-up: `pages/reference/some_page.py` for `docs/reference/some-page.md`, and
`pages/README.py` for both READMEs. It may define:

- `GIVEN`: for some words, a function of the terminal, to call before each example that has them.
- `ELSEWHERE`: the test that runs examples which need a world of their own, and their languages.
"""

import re
import runpy
import shutil
import tomllib
from pathlib import Path

import httpx
import pytest

from tests.manual.examples import PAGES, Example, commands_of, examples_of
from tests.manual.given import give
from tests.manual.stand_ins import lend_model
from tests.manual.terminal import Terminal
from tests.support.processes import ROOT, service


def set_up_of(page):
    name = page.removeprefix("docs/").partition(".")[0].replace("-", "_")
    file = Path(__file__).with_name("pages") / f"{name}.py"
    return runpy.run_path(str(file)) if file.exists() else {}


SET_UPS = {page: set_up_of(page) for page in PAGES}


def own_examples(page):
    _, languages = SET_UPS[page].get("ELSEWHERE", (None, ""))
    return [example for example in examples_of(page) if example.language not in languages.split()]


@pytest.fixture(scope="module")
def shared_service(example_model, tmp_path_factory):
    store = tmp_path_factory.mktemp("manual") / "store.db"
    with service(example_model, "--store", store) as started:
        yield started


@pytest.mark.parametrize("page", [page for page in PAGES if own_examples(page)])
def test_the_examples_run(page, example_model, shared_service, tmp_path):
    folder = shutil.copytree(ROOT / "data", tmp_path / "workspace")
    lend_model(example_model.resolve(), folder / "model")
    ports = {"8080": str(httpx.URL(shared_service.url).port)}
    with Terminal(folder, example_model.resolve(), ports) as terminal:
        for example in own_examples(page):
            give(example, terminal, SET_UPS[page].get("GIVEN", {}))
            terminal.run(example)


@pytest.mark.parametrize("page", [page for page in PAGES if "ELSEWHERE" in SET_UPS[page]])
def test_the_other_test_still_reads_its_page(page):
    test = (ROOT / "tests" / SET_UPS[page]["ELSEWHERE"][0]).read_text("utf-8")
    name = Path(page).stem
    assert f'{name}.md"' in test or f'examples("{name}"' in test


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(page):
    def text_of(file):
        return re.sub(r"(?s)```.*?```", "", file.read_text("utf-8"))

    def leads_somewhere(link):
        path, _, anchor = link.partition("#")
        file = (ROOT / page).parent / path if path else ROOT / page
        if not (anchor and file.is_file()):
            return file.exists()
        headings = re.findall(r"(?m)^#+ (.*)", text_of(file).lower())
        return anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]

    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", text_of(ROOT / page))
    assert [link for link in links if not leads_somewhere(link)] == []


def test_the_chinese_readme_has_the_same_commands():
    def commands(page):
        return [command.words for one in examples_of(page) for command in commands_of(one.code)]

    assert commands("README.zh.md") == commands("README.md") != []


def test_the_manual_names_the_extras_and_the_torch_that_exist():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    section = (ROOT / "docs/reference/commands.md").read_text("utf-8").partition("## Installing")[2]
    named = re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\|(.*?)\|", section)))
    assert {*named} == {*extras} - {"fuzz"}  # which only the benchmarks use
    assert re.search(r"torch==[\d.]+", section)[0] in extras["train"]


@pytest.mark.parametrize(
    ("language", "code", "message"),
    [
        ("sh", "true\nfalse | true\n", "false"),
        ("sh", """echo '{"agent": "a"}'\n# {"agent": "b"}\n""", "agent"),
        ("sh", "reach-router train --output model\n", "--output"),
        ("python", "print(1)\n# 2\n", r"\['1'\]"),
        ("yaml", "rules: [{name: a, agent: b, match: [{field: text, contain: c}]}]\n", "contain"),
        ("toml", "a = 1\n", "Nothing runs"),
    ],
)
def test_a_wrong_example_fails(language, code, message, tmp_path):
    with Terminal(tmp_path) as terminal, pytest.raises(Exception, match=message):
        terminal.run(Example("a page", language, code))
