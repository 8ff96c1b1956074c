from router_model import load_rules
from router_model.bundle.reader import read_bundle
from router_model.schema.request import Turn
from tests.support import tiny
from training.data.rows import Row
from training.evaluate.outcomes import outcomes_of
from training.report.advice import fixes_for

RULES = """\
rules:
  - {name: greedy, agent: travel, pinned: true, match: [{field: text, word: frost}]}
  - {name: idle, agent: travel, match: [{field: text, word: zeppelin}]}
"""


def test_fixes_come_in_the_order_of_their_gain(tiny_model, tmp_path):
    (tmp_path / "rules.yaml").write_text(RULES)
    bundle = read_bundle(tiny_model).overridden(load_rules(tmp_path / "rules.yaml"), None)
    labelled = [("rain frost snow", "天气")] * 5 + [("invoice refund tax", "travel")] * 3
    rows = [Row((Turn(text),), agent) for text, agent in [*labelled, ("visa hotel", "legal")]]
    fixes = [
        (outcome.gain, outcome.finding)
        for outcome in fixes_for(list(outcomes_of(bundle, rows)), bundle, [])
    ]
    assert fixes == [
        (5, 'Rule "greedy" overrules right answers. It mends 0 wrong ones.'),
        (4, "Suspect labels: the model is sure of another agent."),
        (3, '"billing" and "travel" get confused.'),
        (1, '"legal" and "travel" get confused.'),
        (1, '"legal" is short of rows: it was trained on 0 rows.'),
        (0, 'Rules that never fire on these 9 rows: "idle".'),
    ]


def test_a_threshold_that_is_too_high_is_named(tiny_model):
    bundle = read_bundle(tiny_model).overridden(None, 1.0)
    rows = [Row((Turn(line["text"]),), line["agent"]) for line in tiny.rows(5, seed=3)]
    best = fixes_for(list(outcomes_of(bundle, rows)), bundle, [])[0]
    assert (best.gain, "threshold" in best.finding, "no out-of-scope" in best.remedy) == (
        15,
        True,
        True,
    )


def test_advice_on_rules_sees_the_ask_that_the_decision_saw(tiny_model, tmp_path):
    """The last turn is a client's, so the ask is in the turn before it."""
    (tmp_path / "rules.yaml").write_text(
        "rules:\n"
        "  - {name: asked, agent: travel, pinned: true, match: [{field: $ask, word: hotel}]}\n"
        "  - {name: tagged, agent: billing, match: [{field: $ask, word: refund}]}\n"
    )
    bundle = read_bundle(tiny_model).overridden(load_rules(tmp_path / "rules.yaml"), None)
    note = Turn("<system-reminder>refund</system-reminder>")
    row = Row((Turn("hotel flight taxi"), Turn("Looking.", by_user=False), note), "travel")
    (outcome,) = outcomes_of(bundle, [row])
    assert outcome.decision.rule == "asked"
    for outcomes, other_rows in (([outcome], []), ([], [row])):
        findings = [fix.finding for fix in fixes_for(outcomes, bundle, other_rows)]
        assert 'Rules that never fire on these 1 rows: "tagged".' in findings
