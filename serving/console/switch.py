"""Whether the router can take over from the incumbent, from the decisions that name one."""

import json
from collections import Counter
from dataclasses import asdict

from router_model.agents.capabilities import OUT_OF_SCOPE, is_out_of_scope
from router_model.switching import Call, assess_switch
from serving.console.view import Json, StoreView, member
from serving.store.database import Row
from serving.store.labels import Draw
from serving.store.sample import ANSWER_IN_ANY_DRAW, fair_part

_MAX_CALLS = 20_000  # the lowest ids, which are a random sample that stays put
_MAX_PAIRS = 8


def switch(view: StoreView) -> Json | None:
    """The comparison is of the calls up to the latest label, since labels say nothing of later."""
    if not (calls := _calls(view)):
        return None
    pairs = Counter((call.router, call.incumbent) for _, call in calls if _disagree(call))
    [(as_of,)] = view.rows(
        "SELECT max(at) FROM labels WHERE sampled > 0 AND sampled = ?", Draw.DISAGREEMENT.value
    )
    judged = [(row, call) for row, call in calls if as_of and row["at"] <= as_of] or calls
    drawn = fair_part([row for row, call in judged if _disagree(call)])
    answers = {row["decision_id"]: _named(view, row["answer"]) for row in drawn if row["answer"]}
    labelled = [call._replace(label=answers.get(row["decision_id"])) for row, call in judged]
    return asdict(assess_switch(labelled, view.bundle.policy.threshold)) | {
        "calls": len(calls),
        "disagreements": pairs.total(),
        "pairs": [[*pair, count] for pair, count in pairs.most_common(_MAX_PAIRS)],
        "goal": view.bundle.goal.precision,
        "as_of": as_of,
    }


def disagreement_cards(view: StoreView, limit: int) -> list[Json]:
    """A card does not say whose each answer is, which would sway the reviewer."""
    skipped, cards = set(view.skipped), []
    for row, call in _calls(view):
        if _disagree(call) and row["answer"] is None and row["shape"] not in skipped:
            for whole in view.rows("SELECT * FROM decisions WHERE id = ?", row["id"]):
                agents = sorted({call.router, call.incumbent} - {OUT_OF_SCOPE})
                shown = {"members": [member(view, whole, row["decision_id"])], "proposal": None}
                choices = [{"agent": one} for one in agents]
                cards.append({"kind": "disagreement", "candidates": choices} | shown)
        if len(cards) == limit:
            break
    return cards


def _calls(view: StoreView) -> list[tuple[Row, Call]]:
    """Return them in the order of the draw. A row that the model learned would flatter it."""
    rows = view.rows(
        "SELECT id, decision_id, at, imported, content, shape, agent, reason, candidates, "
        f"incumbent, {ANSWER_IN_ANY_DRAW} FROM decisions WHERE model_version = ? "
        "AND incumbent IS NOT NULL AND shape IS NOT NULL ORDER BY decision_id LIMIT ?",
        *(view.version, _MAX_CALLS),
    )
    learned = set(view.bundle.fingerprints.tolist())
    rows = [
        row for row in rows if not (row["imported"] and int(row["content"], 16) >> 1 in learned)
    ]
    rows.sort(key=lambda row: row["decision_id"].partition("-")[2])
    return [(row, _call(view, row)) for row in rows]


def _call(view: StoreView, row: Row) -> Call:
    ranking = [] if row["reason"] == "out_of_scope" else json.loads(row["candidates"])
    first = (row["agent"], 1.0) if row["reason"] == "pinned" else next(iter(ranking), None)
    agent, confidence = first or (OUT_OF_SCOPE, 0.0)
    return Call(_named(view, agent), confidence, _named(view, row["incumbent"]))


def _named(view: StoreView, agent: str) -> str:
    today = view.names.current(agent)
    takes_the_rest = today == view.bundle.policy.rules.default_agent or is_out_of_scope(today)
    return OUT_OF_SCOPE if takes_the_rest else today


def _disagree(call: Call) -> bool:
    return call.router != call.incumbent
