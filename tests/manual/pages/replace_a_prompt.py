import shutil

from tests.support.llm import scripted_endpoint


def the_prompts_logs(terminal):
    log = (terminal.folder / "logs/requests.jsonl").read_bytes()
    (terminal.folder / "choices.jsonl").write_bytes(log)
    shutil.copy(next((terminal.folder / "test").glob("*.jsonl")), terminal.folder / "later.jsonl")


def a_language_model(terminal):
    endpoint = terminal.enter_context(scripted_endpoint(lambda call: "finance_agent"))
    # The model that stands in has the example's rules, and not the page's.
    more = "--rules sample.yaml --llm-timeout-ms 60000"
    terminal.placeholders["http://localhost:11434/v1"] = f"{endpoint.url} {more}"


GIVEN = {"train --logs choices.jsonl --labelled-by": the_prompts_logs, "--llm ": a_language_model}
