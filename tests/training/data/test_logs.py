import csv
import io
import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from router_model import InputError, RuleSet
from router_model.agents.capabilities import Capability
from training.data.checks import find_problems
from training.data.rows import data_digest, read_log, stream_rows

ROWS = [("帮我写个周报，谢谢", "001"), ('say "hi"; then, go', "NA"), ("查一下销售额", "no")]


def read(file):
    return [(row.text, row.agent) for row in read_log([file], lambda _: None).rows]


def table(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("header", [("text", "agent"), (" Query", "LABEL"), ("问题", "意图")])
def test_a_saved_spreadsheet_reads_like_a_clean_one(tmp_path, encoding, separator, header):
    rows = [("三月日志", ""), ("", ""), header, ROWS[0], ("", ""), *ROWS[1:]]
    (tmp_path / "log.csv").write_bytes(table(rows, separator).encode(encoding))
    assert read(tmp_path / "log.csv") == ROWS


def test_rows_copied_from_a_chat_lose_their_code_fence(tmp_path):
    records = [{"text": text, "agent": agent} for text, agent in ROWS]
    files = {
        "csv": table([("text", "agent"), *ROWS]),
        "json": json.dumps(records, indent=2),
        "jsonl": "\n".join(map(json.dumps, records)),
    }
    for kind, text in files.items():
        (file := tmp_path / f"log.{kind}").write_text(f"```{kind}\n{text}\n```\n", encoding="utf-8")
        assert [(row.text, row.agent) for row in stream_rows([file], pytest.fail)] == ROWS


def test_every_format_gives_the_same_rows_and_digest(tmp_path):
    records = [{"text": text, "agent": agent} for text, agent in ROWS]
    (tmp_path / "a.json").write_text(json.dumps(records))
    (tmp_path / "b.jsonl").write_text("\n".join(map(json.dumps, reversed(records))))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), tmp_path / "c.parquet")
    book = openpyxl.Workbook()
    for row in [("Log",), ("Text", "Agent"), *ROWS]:
        book.active.append(row)
    book.save(tmp_path / "d.xlsx")
    assert sorted(read(tmp_path)) == sorted(ROWS * 4)
    assert len({data_digest(read_log([file], print).rows) for file in tmp_path.iterdir()}) == 1


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b'{"text": "a", "agent": "b"}\n{"text": ', "line 2"),
        ("a.csv", b"foo,bar\n1,2\n", "text"),
        ("a.xlsx", b"no workbook", "a.xlsx"),
        ("a.parquet", b"no table", "a.parquet"),
        ("b.jsonl", b'{"text": "a", "context": ' + b'{"a": ' * 300 + b"1" + b"}" * 301, "line 1"),
        ("a.json", b"[" * 100_000, "a.json"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_broken_file_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)


def test_what_looks_wrong_is_reported(tmp_path):
    rows = [(f"report {n}", "report_agent") for n in range(6)]
    rows += [("Report 1", "reprot_agent"), ("no label", "")]
    (tmp_path / "log.csv").write_text(table([("text", "agent"), *rows]))
    log = read_log([tmp_path], print)
    problems = "\n".join(find_problems(log, [Capability("hr_agent")], RuleSet(), log.counts))
    for expected in (
        "with no label",
        "Keep one label",
        'mean "report_agent"',
        "only one row",
        "no logs",
    ):
        assert expected in problems


def test_the_current_agent_is_part_of_a_row(tmp_path):
    lines = [
        ("text", "agent", "Current Agent"),
        ("yes", "a", "a"),
        ("yes", "b", "b"),
        ("yes", "c", ""),
    ]
    (tmp_path / "log.csv").write_text(table(lines))
    rows = read_log([tmp_path / "log.csv"], print).rows
    assert [row.request().current_agent for row in rows] == ["a", "b", None]
    assert len({row.key for row in rows}) == 3
    written = [row.to_json() for row in rows]
    assert written[2] == '{"text": "yes", "agent": "c"}'
    written.append(json.dumps({"text": "no", "agent": "c", "current_agent": {"tools": []}}))
    (tmp_path / "log.jsonl").write_text("\n".join(written))
    again = read_log([tmp_path / "log.jsonl"], print).rows
    assert [row.current_agent for row in again] == ["a", "b", None, None]


def test_who_labelled_a_row_and_how_it_was_drawn_survive_every_format(tmp_path):
    lines = [
        ("text", "agent", "Labelled By", "Sample", "feedback_at"),
        ("one", "a", " Model ", "", "2026-03-01"),
        ("two", "a", "", "RANDOM", "2026-03-01"),
        ("three", "a", "mei", "7", ""),
        ("four", "a", "model.", "Random.", ""),
    ]
    (tmp_path / "log.csv").write_text(table(lines))
    book = openpyxl.Workbook()
    for line in lines:
        book.active.append(line)
    book.save(tmp_path / "log.xlsx")
    written = [row.to_json() for row in read_log([tmp_path / "log.csv"], print).rows]
    assert written[0] == '{"text": "one", "agent": "a", "labelled_by": "model"}'
    (tmp_path / "log.jsonl").write_text("\n".join(written))
    for file in tmp_path.iterdir():
        rows = read_log([file], print).rows
        found = [(row.by_model, row.random_sample, bool(row.feedback_at)) for row in rows]
        assert found == [
            (True, False, False),
            (False, True, True),
            (False, False, False),
            (True, True, False),
        ]


def test_streamed_rows_have_the_labels_that_training_reads(tmp_path):
    lines = [
        {"text": "one", "category": "faq"},
        {"text": " ", "agent": "a"},
        {"text": "two", "agent": "a", "category": "faq"},
    ]
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, lines)))
    rows = list(stream_rows([tmp_path], pytest.fail))
    assert [(row.text, row.agent) for row in rows] == [("one", ""), ("two", "a")]
    assert rows[1:] == read_log([tmp_path], print).rows


def test_utf_8_is_not_taken_for_another_encoding(tmp_path):
    """By its letters alone, this file is likelier to be Windows-1252."""
    rows = [("refund me", "billing"), ("订酒店", "差旅"), ("boil an egg", "out_of_scope")]
    rows += [("refund me", "billing")] * 2
    lines = [{"text": text, "agent": agent, "labelled_by": "model"} for text, agent in rows]
    chat = [("user", "hi"), ("assistant", "Yes?"), ("user", lines[-1].pop("text"))]
    lines[-1]["messages"] = [{"role": role, "content": text} for role, text in chat]
    text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    (tmp_path / "log.jsonl").write_text(text, encoding="utf-8")
    assert read(tmp_path / "log.jsonl") == rows


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("where is the informação on größe", "cp1252"),
        ("book a room for Müller", "cp1252"),
        ("會議室的投屏沒反應", "gbk"),
        ("（╯°□°）╯︵ ┻━┻", "utf-8"),
        ("？？？！！！", "utf-8"),
        ("上一个 👍", "utf-16"),
    ],
)
@pytest.mark.parametrize("english", [0, 150])
def test_one_row_beyond_ascii_tells_the_encoding(tmp_path, text, encoding, english):
    rows = [("please reset the password of my account", "it")] * english + [(text, "other")]
    (tmp_path / "log.csv").write_bytes(table([("text", "agent"), *rows]).encode(encoding))
    assert read(tmp_path / "log.csv") == rows


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Где мой заказ? Хочу вернуть товар", "cp1251"), ("hi", "utf-16-le"), ("hi", "utf-16-be")],
)
def test_another_encoding_is_refused_and_not_garbled(tmp_path, text, encoding):
    (tmp_path / "log.csv").write_bytes(table([("text", "agent"), (text, "a")]).encode(encoding))
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read(tmp_path / "log.csv")


def test_cells_are_read_as_pandas_writes_lists_and_dicts(tmp_path):
    cells = [{"role": "user", "content": "it's late"}], {"tenant": "north"}, "a"
    (tmp_path / "log.csv").write_text(table([("messages", "context", "agent"), cells]))
    (row,) = read_log([tmp_path], pytest.fail).rows
    assert (row.text, row.context) == ("it's late", {"tenant": "north"})


@pytest.mark.parametrize(("name", "line"), [("a.json", 9), ("a.jsonl", 7)])
def test_lines_are_counted_through_values_that_span_several(tmp_path, name, line):
    row = {"text": "a", "agent": "b"}
    text = f"{json.dumps(row)}\n\n{json.dumps(row, indent=1)} {json.dumps(row)}\n"
    (tmp_path / name).write_text(text)
    places = [row.place.split()[-1] for row in read_log([tmp_path / name], print).rows]
    assert places == ["1", "3", "6"]
    (tmp_path / name).write_text(text + '{\n"text": "a",\nagent}')
    with pytest.raises(InputError, match=f"line {line}:"):
        read(tmp_path / name)
