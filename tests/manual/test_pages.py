"""Every example of the manual runs, in the example workspace and with the model trained on it."""

import shutil

import httpx
import pytest

from tests.manual.examples import PAGES, Example, commands_of, examples_of
from tests.manual.given import give
from tests.manual.stand_ins import lend_model
from tests.manual.terminal import Terminal
from tests.support.processes import ROOT, service

# Examples that need a world of their own: the test that runs them, and their languages.
ELSEWHERE = {
    "docs/broker.md": ("agent_reach/test_manual.py", "python js json"),
    "docs/chat.md": ("agent_reach/test_manual.py", "python yaml"),
    "docs/gateway.md": ("agent_reach/test_manual.py", "python yaml json"),
    "docs/unlabelled.md": ("serving/console/test_unlabelled_logs.py", "sh yaml json"),
    "docs/label.md": ("training/label/test_label.py", "sh json"),
    "docs/proxies.md": ("deploy/test_gateways.py", "sh"),
}


def own_examples(page):
    _, languages = ELSEWHERE.get(page, (None, ""))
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
            give(example, terminal)
            terminal.run(example)


@pytest.mark.parametrize("page", ELSEWHERE)
def test_the_other_test_still_reads_its_page(page):
    test = (ROOT / "tests" / ELSEWHERE[page][0]).read_text("utf-8")
    name = page.removeprefix("docs/").removesuffix(".md")
    assert f'{name}.md"' in test or f'examples("{name}"' in test


def test_the_chinese_readme_has_the_same_commands():
    def commands(page):
        return [command.words for one in examples_of(page) for command in commands_of(one.code)]

    assert commands("README.zh.md") == commands("README.md") != []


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
