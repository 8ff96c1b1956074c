import random
from collections import defaultdict
from dataclasses import replace
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from router_model.schema.request import Turn
from training.data.duplicates import identities
from training.data.rows import Row
from training.data.splits import ENOUGH_HELD_OUT, FOLDS, assign_folds, bucket_of, cross_fit


def sentence(seed, length=7, *, chinese=False):
    rng = random.Random(str(seed))
    if chinese:
        return "".join(chr(rng.randrange(0x4E00, 0x5E00)) for _ in range(2 * length))
    return " ".join("".join(rng.choices("ghijklmnopqrstuvw", k=5)) for _ in range(length))


def row(text, agent="a", **fields):
    return Row((Turn(text),), agent, **fields)


def rows(count, agent="a", **fields):
    return [row(sentence((agent, n)), agent, **fields) for n in range(count)]


def folds_of(log):
    return assign_folds(log, identities(log))


def scored(log):
    return [one for split in cross_fit(log) for one in split.scored]


def clusters(log):
    return len({identity.cluster for identity in identities(log)})


@settings(max_examples=10)
@given(st.integers(50, 300))
def test_a_row_keeps_its_side_as_the_logs_grow(count):
    log = rows(count)
    copies = [row(f"<time>{n}</time>{one.text}!") for n, one in enumerate(log)]
    after = folds_of(log + copies + rows(200, "b"))
    assert after[:count] == after[count : 2 * count] == folds_of(log)
    assert after[:count] == [bucket_of(one) % FOLDS for one in log]


def test_a_small_agent_is_never_held_out():
    log = rows(100) + rows(4, "small")
    assert {one.agent for one in scored(log)} == {"a"}
    assert all(split.training[-4:] == log[-4:] for split in cross_fit(log))


def test_sessions_stay_whole_and_a_trained_text_is_not_scored():
    texts = [(f"s{n}", text) for n in range(60) for text in (sentence(n), "Thanks")]
    found = cross_fit([row(text, session_id=session) for session, text in texts])[0]
    assert not {one.session_id for one in found.training} & {one.session_id for one in found.scored}
    assert len(found.scored) == (120 - len(found.training)) // 2 > 0


def test_few_rows_are_cross_fitted():
    assert sum(len(found.scored) for found in cross_fit(rows(40))) == 40
    assert len(cross_fit(rows(10 * ENOUGH_HELD_OUT))) == 1


PREAMBLE = sentence("preamble", 80)
WRAPPERS = {
    "timestamp": lambda text, n: f"<timestamp>2026-03-{n % 28} 09:{n}</timestamp>\n{text}",
    "client's block": lambda text, n: f"{text}\n<environment>{sentence(n, 40)}</environment>",
    "the ask in a block": lambda text, n: f"<task>{text}</task><env id=1>{sentence(n, 40)}</env>",
    "preamble": lambda text, n: f"{PREAMBLE} {text}" if n % 3 else text,
    "signature": lambda text, n: f"{text}\n{sentence(('signature', n % 7), 5)}",
    "id": lambda text, n: f"[{random.Random(n).getrandbits(128):032x}] {text}",
}


@pytest.mark.parametrize("chinese", [False, True])
@pytest.mark.parametrize("sessions", [False, True])
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_one_request_in_many_wrappers_has_one_side_and_is_scored_once(wrapper, sessions, chinese):
    requests = [(sentence((n, "ask"), chinese=chinese), f"agent {n % 4}") for n in range(100)]
    log = [
        row(WRAPPERS[wrapper](text, n), agent, session_id=f"s{n}" * sessions)
        for n, (text, agent) in enumerate(requests * 5)
    ]
    assert folds_of(log) == folds_of(log[:100] * 5) == folds_of(log)[:100] * 5
    assert len(scored(log)) == clusters(log) == 100


def test_a_clients_note_as_the_last_turn_does_not_part_a_request():
    def chat(text, n):
        return Row((Turn(text), Turn("Looking.", False), Turn(f"<env>{sentence(n)}</env>")), "a")

    assert clusters([chat(sentence(("ask", n % 10)), n) for n in range(50)]) == 10


@pytest.mark.parametrize("agents", ["a", "ab"])
@pytest.mark.parametrize("form", ["{fixed} {own}", "{own} {fixed}", "{fixed}.\n{own}\n{fixed}"])
def test_shared_words_do_not_join_different_requests(form, agents):
    texts = [form.format(fixed=PREAMBLE, own=sentence(n, 5)) for n in range(20)]
    assert clusters([row(text, agents[n % len(agents)]) for n, text in enumerate(texts)]) == 20


@pytest.mark.parametrize("chinese", [False, True])
def test_long_texts_with_small_edits_are_one(chinese):
    def edited(text, n):
        cut = random.Random(n).randrange(len(text))
        return f"{text[:cut]} {sentence(n, 2)} {text[cut:]}"

    texts = [sentence(("long", n), 120, chinese=chinese) for n in range(30)]
    assert clusters([row(edited(text, n)) for n, text in enumerate(texts * 3)]) == 30


@pytest.mark.parametrize(
    "templates",
    [
        [
            "Please ship {} to our {} warehouse",
            "Where is the parcel of {} for {}?",
            "track order {} for customer {}",
            "{} has not arrived at the {} depot yet, can you look into it",
        ],
        [
            "帮我查一下{}在{}的库存",
            "把{}发到{}仓库去",
            "{}为什么还没有送到{}门店",
            "请问{}寄往{}的运费是多少",
        ],
    ],
)
def test_the_rows_of_a_template_have_one_side(templates):
    rng, chinese = random.Random(0), not templates[0].isascii()
    values = [sentence(n, 1 + (n % 2 and not chinese), chinese=chinese) for n in range(12)]
    chosen = [rng.choice(templates) for _ in range(130)]
    log = [row(one.format(rng.choice(values[:6]), rng.choice(values[6:]))) for one in chosen]
    sides = defaultdict(set)
    for template, fold in zip(chosen, folds_of(log + rows(100, "b")), strict=False):
        sides[template].add(fold)
    assert [len(found) for found in sides.values()] == [1] * 4
    assert clusters(log) == 4


def test_a_phrase_that_every_agent_uses_is_no_template():
    log = [row(f"please show me the {sentence(n, 1)} now", f"agent {n % 4}") for n in range(80)]
    assert clusters(log) == 80


@pytest.mark.parametrize(("by_people", "folds"), [(40, 1), (100, 5)])
def test_beside_enough_of_peoples_labels_a_models_are_not_scored(by_people, folds):
    log = [row(sentence(n), "ab"[n % 2], by_model=n >= by_people) for n in range(300)]
    log += [replace(one, turns=(Turn(f"{one.text}?"),), by_model=True) for one in log[:20]]
    assert len(cross_fit(log)) == folds
    assert sorted(one.text for one in scored(log)) == sorted(one.text for one in log[:by_people])


@pytest.mark.parametrize("by_people", [0, 29])
def test_with_few_of_peoples_labels_a_models_are_scored(by_people):
    log = [row(sentence(n), "ab"[n % 2], by_model=n >= by_people) for n in range(100)]
    assert len(scored(log)) == 100


def test_labelled_disagreements_do_not_stand_for_all_traffic():
    picked = {"feedback_at": datetime(2026, 3, 1), "incumbent": "b"}
    log = [row(sentence(n), "ab"[n % 2], by_model=True) for n in range(500)] + rows(100, **picked)
    assert sum(one.by_model for one in scored(log)) > 100
    sampled = [replace(one, random_sample=not one.by_model) for one in log]
    assert not any(one.by_model for one in scored(sampled))


def test_a_text_in_two_contexts_is_two_pieces_of_evidence_on_one_side():
    log = [replace(one, context_values=(("tenant", name),)) for name in "xy" for one in rows(50)]
    assert len(scored(log)) == 100
    assert folds_of(log)[:50] == folds_of(log)[50:]
