"""The queries behind the console's pages, in both databases."""

import time
from collections import Counter
from dataclasses import replace

import pytest

from router_model import Router, RouteRequest
from router_model.agents.capabilities import Capability
from router_model.agents.labels import Labels
from router_model.bundle.contents import Goal
from router_model.bundle.reader import read_bundle
from router_model.schema.request import Turn
from serving.console.labelling.given import given_labels, progress
from serving.console.labelling.groups import groups
from serving.console.labelling.indexing import index_some
from serving.console.labelling.review import review_queue
from serving.console.labelling.search import search, similar
from serving.console.labelling.view import View
from serving.console.shadow import disagreements
from serving.console.traffic import traffic
from serving.runtime.sample import Sample, draw, measure
from serving.store import labels
from serving.store.decisions import decision_row, insert
from serving.store.importing import import_rows
from serving.store.shadow import record_comparisons
from tests.support import tiny
from training.data.rows import Row

TRUTH = {line["text"]: line["agent"] for line in tiny.rows(40, seed=4)}
UNKNOWN_WORK = [f"qqq xxx zzz {first}{second}" for first in "qxz" for second in "qxz"]


@pytest.fixture(scope="module")
def bundle(tiny_model):
    return read_bundle(tiny_model)


def add_logs(store, bundle, texts, agent="", **more):
    list(import_rows(store, bundle, [Row((Turn(text),), agent, **more) for text in texts]))


def add_traffic(store, bundle, texts, at=None):
    router = Router(bundle)
    pairs = [(RouteRequest(text=text), router.route(text)) for text in texts]
    with store.writing() as connection:
        insert(connection, [decision_row(*pair, at or time.time(), masked=False) for pair in pairs])
    return [decision for _, decision in pairs]


def ask(store, bundle, query, *arguments, skipped=()):
    with store.reading() as connection:
        return query(View(connection, bundle, skipped), *arguments)


def give(store, members, agent, **more):
    with store.writing() as connection:
        for member in members:
            stored = labels.find_request(connection, member["decision_id"])
            labels.add(connection, stored, labels.Label(agent, **more), member["decision_id"])


def texts_of(card):
    return [member["text"] for member in card["members"]]


def test_groups_hold_one_agent_each_and_reach_every_agent_first(store, bundle):
    add_logs(store, bundle, [*TRUTH, *UNKNOWN_WORK])
    accepted = []
    for _ in range(4):
        (first,) = ask(store, bundle, groups, 1)
        assert {TRUTH.get(text, "out_of_scope") for text in texts_of(first)} == {first["proposal"]}
        give(store, first["members"], first["proposal"])
        accepted.append(first["proposal"])
    assert sorted(accepted) == sorted([*tiny.TOPICS, "out_of_scope"])


def test_suggestions_learn_a_new_agent_from_two_labels(store, bundle):
    add_logs(store, bundle, [*TRUTH, *UNKNOWN_WORK])
    (missing,) = ask(store, bundle, groups, 5, "out_of_scope")
    assert "qqq" in missing["keywords"]
    give(store, missing["members"][:2], "新智能体")
    (rest,) = ask(store, bundle, groups, 5, "新智能体")
    assert sorted(texts_of(rest)) == sorted(texts_of(missing)[2:])


def test_live_requests_are_grouped_once_they_are_embedded(store, bundle):
    add_traffic(store, bundle, UNKNOWN_WORK)
    assert ask(store, bundle, review_queue, 8)
    assert not ask(store, bundle, groups, 1)
    assert index_some(store, bundle) == 0
    assert sorted(texts_of(*ask(store, bundle, groups, 1))) == sorted(UNKNOWN_WORK)


def test_the_queue_puts_close_calls_first_and_groups_near_duplicates(store, bundle):
    mixed = [f"{a} {b}" for a in tiny.TOPICS["billing"][:4] for b in tiny.TOPICS["天气"][:4]]
    close = "please check my refund hotel payment taxi about today"
    add_traffic(store, bundle, [*TRUTH, *mixed, close, f"{close} now", f"{close}!"])
    cards = [one for one in ask(store, bundle, review_queue, 200) if one["kind"] == "uncertain"]
    shares = [[one["confidence"] for one in card["candidates"]] for card in cards]
    margins = [first - second for first, second, _ in shares]
    assert max(margins[:3]) < 0.5 < min(margins[-50:])
    (duplicates,) = (card for card in cards if close in texts_of(card)[0])
    assert sorted(member["seen"] for member in duplicates["members"]) == [1, 2]


def test_an_agent_with_no_close_calls_does_not_starve(store, bundle):
    close = {f"{a} {b}": "billing" for a in tiny.TOPICS["billing"] for b in tiny.TOPICS["天气"]}
    add_logs(store, bundle, [*close, *TRUTH])
    given = Counter()
    for _ in range(8):
        for card in ask(store, bundle, review_queue, 3):  # too short a page for the sample
            given[agent := (close | TRUTH)[texts_of(card)[0]]] += 1
            give(store, card["members"][:1], agent)
    assert min(given[agent] for agent in tiny.TOPICS) >= 5


def test_skipping_reaches_the_rest(store, bundle):
    add_logs(store, bundle, TRUTH)
    skipped = set()
    while cards := ask(store, bundle, review_queue, 40, skipped=list(skipped)):
        skipped |= {member["shape"] for card in cards for member in card["members"]}
    assert len(skipped) == len(TRUTH)


def test_a_disputed_model_label_comes_first_until_a_person_answers(store, bundle):
    add_logs(store, bundle, TRUTH)
    add_logs(store, bundle, ["hotel taxi flight"], "billing", by_model=True)
    add_logs(store, bundle, ["invoice tax refund"], "billing", by_model=True)
    first, second = ask(store, bundle, review_queue, 2)
    assert (first["kind"], texts_of(first)) == ("disputed", ["hotel taxi flight"])
    assert (first["proposal"], first["members"][0]["label"]) == ("travel", "billing")
    assert second["kind"] == "uncertain"
    give(store, first["members"], "billing")
    assert ask(store, bundle, review_queue, 1)[0]["kind"] == "uncertain"


def test_rows_of_a_split_agent_come_back_with_a_proposal_among_its_parts(store, bundle):
    own = {"hotel taxi flight": "travel", "invoice tax refund": "billing"}
    add_logs(store, bundle, own, "office")
    assert not ask(store, bundle, review_queue, 2)
    names = Labels(Capability(part, replaces=("office",)) for part in own.values())
    after = replace(bundle, policy=replace(bundle.policy, labels=names))
    cards = ask(store, after, review_queue, 2)
    assert {texts_of(card)[0]: card["proposal"] for card in cards} == own
    assert {card["kind"] for card in cards} == {"split"}
    give(store, cards[0]["members"], cards[0]["proposal"])
    assert ask(store, after, progress).items() >= {"labelled": 1, "split": 1, "waiting": 1}.items()


def test_search_takes_words_as_text_and_more_like_these_finds_the_others(store, bundle):
    add_logs(store, bundle, [*TRUTH, *UNKNOWN_WORK, "100% of_it! 发票"])
    for query in ("%", "_", "!", "发票 OF_"):
        assert texts_of(ask(store, bundle, search, query)) == ["100% of_it! 发票"]
    (found,) = ask(store, bundle, search, "zzz QX")["members"]
    others = [member["text"] for member in ask(store, bundle, similar, [found["shape"]], "")]
    assert {found["text"], *others[:8]} == set(UNKNOWN_WORK)
    give(store, [found], "new")
    assert not ask(store, bundle, search, "zzz QX")["members"]
    assert found["text"] not in [one["text"] for one in ask(store, bundle, similar, [], "zzz qx")]


def test_given_labels_are_listed_by_agent_origin_and_page(store, bundle):
    add_logs(store, bundle, list(TRUTH)[:60], "billing")
    add_logs(store, bundle, ["rain"], "天气", by_model=True)

    def listed(agent="", origin="any", query="", before=2**62):
        return ask(store, bundle, given_labels, agent, origin, query, before)

    assert texts_of(listed(origin="model")) == texts_of(listed("天气")) == ["rain"]
    first = listed("billing")
    second = listed("billing", before=first["members"][-1]["label_id"])
    assert (first["has_more"], second["has_more"]) == (True, False)
    assert texts_of(first) + texts_of(second) == list(TRUTH)[:60][::-1]
    give(store, second["members"][:1], "travel")
    counts = {one["agent"]: one["by_person"] for one in ask(store, bundle, progress)["agents"]}
    assert counts == {"billing": 59, "travel": 1, "天气": 0, "out_of_scope": 0}


def test_the_sample_is_drawn_from_all_decisions_alike_and_measures_precision(store, bundle):
    add_logs(store, bundle, UNKNOWN_WORK)
    decisions = add_traffic(store, bundle, ["hotel taxi flight"] * 60 + list(TRUTH)[:60])
    kinds = [card["kind"] for card in ask(store, bundle, review_queue, 8)]
    assert [place for place, kind in enumerate(kinds) if kind == "sample"] == [3, 7]
    drawn = [card["members"][0] for card in ask(store, bundle, review_queue, 40, "sample")]
    assert [one["decision_id"] for one in drawn] == sorted(d.decision_id for d in decisions)[:40]
    frequent = [one for one in drawn if one["text"] not in TRUTH]
    give(store, frequent, "天气", sampled=True)
    give(store, [one for one in drawn if one not in frequent], "billing", sampled=True)
    routed = {d.decision_id: d.agent for d in decisions if d.source == "model"}
    chosen = [routed[one["decision_id"]] for one in drawn if one["decision_id"] in routed]

    def measured():
        with store.reading() as connection:
            assert draw(connection, bundle.manifest.model_version, 1)[0]["imported"] == 0
            return measure(connection, replace(bundle, goal=Goal(0.95)))

    before = measured()
    assert (before.rows, before.routed, before.verdict) == (40, len(chosen), "under")
    give(store, frequent[:1], "travel")  # a correction
    assert measured().right == before.right + len(frequent)


@pytest.mark.parametrize(
    ("right", "routed", "verdict"),
    [(80, 100, "under"), (8, 10, "maybe_under"), (10, 10, "maybe_met"), (99, 100, "met")],
)
def test_the_verdict_follows_the_interval(right, routed, verdict):
    assert Sample(routed, 0, routed, right, goal=0.9).verdict == verdict


def test_a_period_is_as_long_as_its_name(store, bundle):
    start = time.time() // 3600 * 3600 - 5400  # half past, so that it cuts an hour in two
    add_traffic(store, bundle, ["hotel taxi flight"] * 2, at=start - 120)
    for offset in (120, 3000):
        add_traffic(store, bundle, ["hotel taxi flight"], at=start + offset)
    with store.reading() as connection:
        totals = traffic(connection, start)
    assert totals["decisions"] == totals["agents"][0]["decisions"] == 2


def test_the_shadow_lists_every_disagreement_and_no_confidence_of_another_agent(store, bundle):
    shadow = Router(bundle.overridden(None, threshold=1))  # so that the default agent gets all
    texts = [text for text in TRUTH if Router(bundle).route(text).source == "model"][:60]
    pairs = zip(add_traffic(store, bundle, texts), map(shadow.route, texts), strict=True)
    version = bundle.manifest.model_version
    with store.writing() as connection:
        record_comparisons(connection, shadow, list(pairs))
        first = disagreements(connection, version, version, 2**62)
        rest = disagreements(connection, version, version, first["requests"][-1]["position"])
    assert first["different_requests"] == 60
    assert [one["text"] for one in first["requests"] + rest["requests"]] == texts[::-1]
    assert rest["requests"][0]["shadow"] == {
        "agent": "general",
        "source": "default",
        "confidence": None,
    }
    assert rest["requests"][0]["live"]["confidence"] >= 0.5
