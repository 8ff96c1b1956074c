import json
import tracemalloc

import pytest

from router_model import InputError
from router_model.config.files import read_lines
from tests.support import tiny
from tests.support.processes import run
from tests.support.quick import skip_if_quick
from training.data.rows import read_requests


def test_workers_keep_the_order_and_print_all_before_a_bad_row(fixed_model, fixed_router, tmp_path):
    rows = [row | {"id": number} for number, row in enumerate(tiny.rows(600, seed=3))]
    with tiny.write_rows(tmp_path / "rows.jsonl", rows).open("a") as file:
        file.write('{"text": "cut\n{"text": "after"}\n')
    done = run(
        "route", fixed_model, "--input", "rows.jsonl", "--workers", 2, cwd=tmp_path, status=2
    )
    assert "line 1801: not valid JSON" in done.stderr
    printed = [(one["id"], one["confidence"]) for one in map(json.loads, done.stdout.splitlines())]
    assert printed == [(row["id"], fixed_router.route(row["text"]).confidence) for row in rows]


@pytest.mark.parametrize(("name", "line"), [("a.jsonl", '{"text": "%s"}\n'), ("a.csv", "%s\n")])
def test_a_file_is_read_in_less_memory_than_its_size(tmp_path, name, line):
    (file := tmp_path / name).write_text(line % "text" + line % ("word " * 1000) * 6000)
    tracemalloc.start()
    try:
        count = sum(1 for _ in read_requests(file, print))
        _, most = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert count >= 6000
    assert most < file.stat().st_size / 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_chinese_that_begins_late_in_a_long_file(tmp_path, encoding):
    lines = ["plain words and more of them\r\n"] * 120_000 + ["帮我查一下上个月的销售额\r\n"] * 9
    (tmp_path / "a.csv").write_bytes("".join(lines).encode(encoding))
    assert list(read_lines(tmp_path / "a.csv")) == lines


def test_an_encoding_that_changes_midway_is_named(tmp_path):
    line = "帮我查一下上个月的销售额\n"
    (tmp_path / "a.csv").write_bytes((line * 90_000).encode() + line.encode("gbk"))
    with pytest.raises(InputError, match="Save it as UTF-8"):
        list(read_lines(tmp_path / "a.csv"))


def test_a_value_that_spans_many_stretches_and_the_line_after_it(tmp_path):
    text = json.dumps([{"text": f"row {number}"} for number in range(9000)], indent=1)
    (file := tmp_path / "a.json").write_text(f'{text}\n{{"text":\n oops}}')
    rows = read_requests(file, print)
    assert [next(rows).text for _ in range(9000)][-1] == "row 8999"
    with pytest.raises(InputError, match=f"line {text.count(chr(10)) + 3}:"):
        next(rows)


def test_ray_gives_the_same_decisions_in_the_same_order_up_to_a_bad_row(fixed_model, tmp_path):
    skip_if_quick()  # Ray starts a cluster
    (tmp_path / "archive").mkdir()
    for seed in range(2):
        tiny.write_rows(
            tmp_path / f"archive/{seed}.jsonl", [*tiny.rows(250, seed), {"text": "a\nb"}]
        )
    (tmp_path / "archive/2.jsonl").write_text('{"text": "cut')
    (tmp_path / "rules.yaml").write_text("default_agent: given")
    options = ("route", fixed_model, "--input", "archive", "--rules", "rules.yaml")

    def decisions(*more):
        done = run(*options, *more, cwd=tmp_path, status=2)
        assert "2.jsonl, line 1: not valid JSON" in done.stderr
        lines = done.stdout.splitlines()
        return [json.loads(line) | {"decision_id": 0, "trace_id": 0} for line in lines]

    on_ray = decisions("--ray", "local")
    assert (len(on_ray), on_ray[-1]["agent"]) == (1502, "given")
    assert on_ray == decisions("--workers", 1)
