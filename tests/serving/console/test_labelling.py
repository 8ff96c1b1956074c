"""The queries behind the console's pages, in both databases."""

import random
import time
from collections import Counter
from dataclasses import replace

import pytest

from router_model import Router, RouteRequest
from router_model.agents.capabilities import Capability
from router_model.agents.labels import Labels
from router_model.bundle.contents import Goal
from router_model.bundle.reader import read_bundle
from router_model.model.context import ContextModel
from router_model.routing.corrections import with_corrections
from router_model.schema.request import Turn
from serving.console.groups import groups
from serving.console.listings import disagreements, given_labels, progress
from serving.console.pool import index_some
from serving.console.review import review_queue
from serving.console.saving import save, with_claims
from serving.console.search import search, similar
from serving.console.switch import disagreement_cards, switch
from serving.console.traffic import traffic
from serving.console.view import StoreView
from serving.runtime.shadow import record_comparisons
from serving.store import labels
from serving.store.database import open_store
from serving.store.decisions import decision_row, insert
from serving.store.export import labelled_rows
from serving.store.importing import import_rows
from serving.store.sample import LivePrecision, draw, measure
from serving.store.stored_request import StoredRequest, to_stored
from tests.support import tiny
from training.data.rows import Row

TRUTH = {line["text"]: line["agent"] for line in tiny.rows(40, seed=4)}
UNKNOWN_WORK = [f"qqq xxx zzz {first}{second}" for first in "qxz" for second in "qxz"]


@pytest.fixture(scope="module")
def bundle(released_model):
    return read_bundle(released_model)


def add_logs(store, bundle, texts, agent="", **more):
    list(import_rows(store, bundle, [Row((Turn(text),), agent, **more) for text in texts]))


def add_traffic(store, bundle, texts, at=None, **more):
    router, fields = Router(bundle), bundle.context_fields
    requests = [RouteRequest(text=text, **more) for text in texts]
    decisions = list(map(router.route, requests))
    stored = (to_stored(request, masked=False, fields=fields) for request in requests)
    rows = [decision_row(*pair, at or time.time()) for pair in zip(stored, decisions, strict=True)]
    with store.writing() as connection:
        insert(connection, rows)
    return decisions


def ask(store, bundle, query, *arguments, skipped=()):
    with store.reading() as connection:
        return query(StoreView(connection, bundle, skipped), *arguments)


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
    assert sorted(texts_of(duplicates)) == [close, f"{close} now", f"{close}!"]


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
    assert LivePrecision(routed, 0, routed, right, goal=0.9).verdict == verdict


def simulated_history(connection, template, seed, sittings):
    """Each sitting brings traffic of its own precision, and then labels. Return the truth."""
    chance, truth = random.Random(seed), {}
    for decisions, precision, answers in sittings:
        rows, now = [], time.time()
        for _ in range(decisions):
            key = f"{chance.getrandbits(64):016x}"
            truth[f"d-{key}"] = "travel" if chance.random() < precision else "out_of_scope"
            request = template.request._replace(content=key, shape=key)
            rows.append(template._replace(decision_id=f"d-{key}", at=now, request=request))
        insert(connection, rows)
        (version,) = connection.execute("SELECT model_version FROM decisions LIMIT 1").fetchone()
        for row in draw(connection, version, answers):
            answer = labels.Label(truth[row["decision_id"]], sampled=True)
            labels.add(connection, StoredRequest.from_row(row), answer, row["decision_id"])
    return [*truth.values()].count("travel") / len(truth)


@pytest.fixture(scope="module")
def routed(bundle):
    request = RouteRequest(text="hotel")
    decision = replace(Router(bundle).route(request), agent="travel", source="model")
    return decision_row(to_stored(request, masked=False), decision, 0)


def test_the_precision_and_the_exported_sample_follow_traffic_that_changed(store, bundle, routed):
    with store.writing() as connection:
        truth = simulated_history(connection, routed, 0, [(211, 0.97, 118), (1200, 0.13, 100)])
        _, low, high = measure(connection, bundle).precision
    assert low < truth < high < low + 0.2
    rows = list(labelled_rows(store, Labels()))
    sample = [row["agent"] == "travel" for row in rows if "sample" in row]
    assert (len(rows), len(sample) > 100) == (218, True)
    assert low < sum(sample) / len(sample) < high


def test_the_interval_holds_the_truth_in_nine_of_ten_histories(bundle, routed, tmp_path):
    store, held, widths = open_store(tmp_path / "store.db", create=True), [], []
    for seed in range(100):
        chance = random.Random(seed)
        sittings = [
            (chance.choice((30, 100, 400)), chance.uniform(0.1, 1), chance.choice((10, 30, 80)))
            for _ in range(chance.randint(2, 4))
        ]
        with store.writing(synced=False) as connection:
            truth = simulated_history(connection, routed, seed, sittings)
            _, low, high = measure(connection, bundle).precision
            connection.rollback()
        held.append(low <= truth <= high)
        widths.append(high - low)
    assert sum(held) >= 90
    assert sorted(widths)[50] < 0.3


def test_what_the_reviewer_passes_over_widens_the_interval():
    _, low, high = LivePrecision(90, 0, 90, 90, goal=0.9, unanswered=10).precision
    assert low < 0.9 < high == 1


@pytest.mark.parametrize(("one", "other"), [("error 403", "error 500"), ("C++ help", "C# help")])
def test_a_label_settles_its_own_request_alone(store, bundle, one, other):
    add_logs(store, bundle, [one, other])
    (card,) = ask(store, bundle, review_queue, 2)
    assert sorted(texts_of(card)) == sorted([one, other])
    give(store, ask(store, bundle, search, one)["members"], "billing")
    assert [texts_of(card) for card in ask(store, bundle, review_queue, 2)] == [[other]]
    assert ask(store, bundle, progress)["waiting"] == 1


def answer(store, members, agent, save_id, **more):
    ids = [member["decision_id"] for member in members]
    return save(store, ids, labels.Label(agent, save_id=save_id, **more))


def standing(store):
    return [(row["text"], row["agent"]) for row in labelled_rows(store, Labels())]


def test_two_reviewers_get_different_requests(store, bundle):
    add_logs(store, bundle, TRUTH)

    def page(reviewer):
        def find(taken):
            return ask(store, bundle, review_queue, 8, skipped=list(taken))

        cards = with_claims(store, reviewer, find, 8)["groups"]
        return {text for card in cards for text in texts_of(card)}

    first, second = page("ann"), page("bo")
    assert min(len(first), len(second)) >= 7
    assert not first & second
    assert page("ann") == first


def test_a_clash_is_told_and_an_undo_is_of_ones_own(store, bundle):
    add_logs(store, bundle, ["rain"])
    members = ask(store, bundle, search, "rain")["members"]
    answer(store, members, "天气", "a", given_by="ann")
    same = answer(store, members, "天气", "b", given_by="ann")
    other = answer(store, members, "travel", "c", given_by="bo")
    assert not same["replaced"]
    assert [(old["agent"], old["given_by"]) for old in other["replaced"]] == [("天气", "ann")]
    labels.undo(store, same["label_ids"] + other["label_ids"])
    assert standing(store) == [("rain", "天气")]


def test_an_answer_replaces_its_own_earlier_attempt_in_whatever_order_they_arrive(store, bundle):
    add_logs(store, bundle, ["rain a", "rain b"])
    both = ask(store, bundle, search, "rain")["members"]
    answer(store, both, "天气", "a")
    second = answer(store, both[:1], "travel", "a", attempt=1)
    assert answer(store, both, "天气", "a") == second
    assert standing(store) == [(both[0]["text"], "travel")]


def test_a_callers_label_that_disputes_or_invents_waits_for_an_admin(store, bundle):
    add_logs(store, bundle, ["rain", "hotel", "tax"])
    rain, hotel, tax = (
        ask(store, bundle, search, one)["members"] for one in ("rain", "hotel", "tax")
    )
    give(store, rain, "天气")
    give(store, rain, "billing", by_caller=True)
    give(store, hotel, "invented", by_caller=True, known_agent=False)
    give(store, tax, "billing", by_caller=True)

    def waiting():
        cards = (one for one in ask(store, bundle, review_queue, 3) if one["kind"] == "caller")
        return [[member["label"] for member in card["members"]] for card in cards]

    assert waiting() == [["invented"], ["天气", "billing"]]
    assert "invented" not in [one["agent"] for one in ask(store, bundle, progress)["agents"]]
    saved = answer(store, rain, "天气", "a")
    assert waiting() == [["invented"]]
    labels.undo(store, saved["label_ids"])
    assert len(waiting()) == 2


@pytest.mark.parametrize("fields", [(), ("tenant",)])
def test_two_tenants_keep_their_own_labels(store, bundle, fields):
    reading = ContextModel(dict.fromkeys(fields, ()))
    bundle = replace(bundle, model=replace(bundle.model, context=reading))
    agents = {"a": "billing", "b": "travel"}
    for tenant, agent in agents.items():
        (decision,) = add_traffic(store, bundle, ["my balance"], context={"tenant": tenant})
        saved = answer(store, [vars(decision)], agent, tenant)
    rows = labelled_rows(store, Labels())
    assert {row["context"]["tenant"]: row["agent"] for row in rows} == agents
    corrected = with_corrections(bundle, labels.corrections(store))
    cards = ask(store, bundle, review_queue, 3)
    if fields:
        route = Router(corrected).route
        assert {one: route("my balance", context={"tenant": one}).agent for one in agents} == agents
        assert (saved["conflicts"], cards) == (0, [])
        shown = ask(store, bundle, given_labels, "", "any", "", 2**62)["members"]
        assert [one["fields"] for one in shown] == [{"tenant": "b"}, {"tenant": "a"}]
    else:
        assert (saved["conflicts"], corrected.corrections) == (1, bundle.corrections)
        assert [(card["kind"], len(card["members"])) for card in cards] == [("conflict", 2)]
        answer(store, cards[0]["members"][:1], cards[0]["members"][0]["label"], "keep")
        assert not ask(store, bundle, review_queue, 3)


def test_the_switch_is_judged_on_drawn_disagreements_alone(store, bundle):
    router = Router(bundle)
    chosen = {text: router.route(text) for text in TRUTH}
    texts = [text for text, decision in chosen.items() if decision.source == "model"][:80]
    for text in texts[:50]:
        add_traffic(store, bundle, [text], incumbent=chosen[text].agent)
    add_traffic(store, bundle, texts[50:], incumbent="general")
    before = ask(store, bundle, switch)
    assert (before["calls"], before["disagreements"], before["labelled"]) == (80, 30, 0)
    cards = ask(store, bundle, disagreement_cards, 100)
    assert sorted(texts_of(card)[0] for card in cards) == sorted(texts[50:])
    give(store, cards[-1]["members"], "out_of_scope")  # chosen, and so no evidence
    for card in cards[:20]:
        give(store, card["members"], chosen[texts_of(card)[0]].agent, sampled=2)
    after = ask(store, bundle, switch)
    assert (after["labelled"], after["router_right"], after["incumbent_right"]) == (20, 20, 0)
    assert 0 < after["alone"]["interval"][0] < 30 / 80 < after["alone"]["interval"][1]
    assert not any("sample" in row for row in labelled_rows(store, Labels()))
    assert len(ask(store, bundle, disagreement_cards, 100)) == 10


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
        first = disagreements(StoreView(connection, bundle), version, 2**62)
        rest = disagreements(
            StoreView(connection, bundle), version, first["requests"][-1]["position"]
        )
    assert first["different_requests"] == 60
    assert [one["text"] for one in first["requests"] + rest["requests"]] == texts[::-1]
    assert rest["requests"][0]["shadow"] == {
        "agent": "general",
        "source": "default",
        "confidence": None,
    }
    assert rest["requests"][0]["live"]["confidence"] >= 0.5
