from dataclasses import replace

import pytest

from router_model import InputError, Router
from router_model.agents.capabilities import Capability
from router_model.schema.request import Turn
from tests.support import tiny
from training.augment.languages import is_english
from training.data.inputs import TrainingData
from training.data.rows import Row
from training.export import word_table
from training.export.staging import staging
from training.options import Options
from training.pipeline.train import train
from training.progress import Progress


class Recorded(Progress):
    def __init__(self):
        self.warnings = []

    def warn(self, message):
        self.warnings.append(message)


def rows(count, seed=0):
    return [Row((Turn(line["text"]),), line["agent"]) for line in tiny.rows(count, seed)]


@pytest.fixture
def quick(tiny_encoder, tmp_path):
    """With validation rows, only one model is trained."""

    def trained(logs, name="model", **options):
        recorded = Recorded()
        data = TrainingData(logs, validation=rows(30, seed=7))
        result = train(
            data, Options(encoder=str(tiny_encoder), **options), tmp_path / name, recorded
        )
        return result.bundle, recorded.warnings

    return trained


def test_the_seed_and_not_the_order_of_rows_decides_the_model(quick):
    runs = [(rows(20), 0), (rows(20)[::-1], 0), (rows(20), 1)]
    first, again, other = (quick(logs, seed=seed)[0].manifest.model_version for logs, seed in runs)
    assert first == again != other


def test_an_export_that_does_not_match_is_found_before_fine_tuning(quick, monkeypatch):
    whole = word_table.add_in_8_bits
    monkeypatch.setattr(word_table, "add_in_8_bits", lambda nodes, table: whole(nodes, table[::-1]))
    bundle, warnings = quick(rows(20))
    assert bundle.manifest.precision == "fp32"
    assert any("fp32" in warning for warning in warnings)
    monkeypatch.setattr("training.settings.MIN_EXPORT_COSINE", 2)
    monkeypatch.setattr("training.pipeline.models.fine_tune", pytest.fail)
    with pytest.raises(InputError, match="does not match the torch model"):
        quick(rows(20))


def test_a_preamble_that_agents_share_counts_for_nothing(quick):
    preamble = (
        "i am writing to you from the customer portal of our company, where i have had an account "
        "for several years, and i would be grateful if somebody could look into the matter for me"
    )
    logs = [replace(row, turns=(Turn(f"{preamble}. {row.text}"),)) for row in rows(20)[:40]]
    bundle, warnings = quick(logs + rows(20)[40:])
    assert bundle.model.prepared(f"{preamble}. tax refund") == "tax refund"
    assert not any("overlap" in warning for warning in warnings)


def test_a_field_of_the_context_chooses_between_agents_of_the_same_words(tiny_encoder, tmp_path):
    def of_tenant(tenant, seed):
        return [
            replace(row, agent=f"{row.agent}_{tenant}", context={"tenant": tenant}).with_context(
                ["tenant"]
            )
            for row in rows(40, seed)[:80]
        ]

    logs, validation = ([*of_tenant("bank", n), *of_tenant("shop", n + 1)] for n in (0, 2))
    data = TrainingData(logs, validation=validation, context_fields=("tenant",))
    trained = train(data, Options(encoder=str(tiny_encoder)), tmp_path / "model", Progress())
    router, text = Router(trained.bundle), "my refund invoice tax"
    for tenant in ("bank", "Shop"):
        decision = router.route(text, context={"tenant": tenant, "other": 1}, explain=True)
        assert decision.agent == f"billing_{tenant.lower()}"
        assert decision.explanation.context.fields == {"tenant": tenant.lower()}
        assert decision.explanation.context.confidence == router.route(text).confidence
    alone = router.route(text)
    assert router.route(text, context={"tenant": "new"}).candidates == alone.candidates
    assert {one.agent for one in alone.candidates[:2]} == {"billing_bank", "billing_shop"}
    assert not any("overlap" in note for note in trained.notes)


def test_the_fast_path_can_be_left_out(tiny_encoder, tmp_path):
    data = TrainingData(rows(40), validation=rows(50, seed=7))
    for wanted in (True, False):
        options = Options(encoder=str(tiny_encoder), fast_path=wanted)
        model = train(data, options, tmp_path / "model", Progress()).bundle.model
        assert (model.fast_path is not None) == wanted


def test_descriptions_alone_make_a_router(tiny_encoder, tmp_path):
    files = [Capability(name, " ".join(words)) for name, words in tiny.TOPICS.items()]
    options = Options(encoder=str(tiny_encoder))
    trained = train(TrainingData(capabilities=files), options, tmp_path / "model", Progress())
    assert Router(trained.bundle).route("flight hotel taxi").candidates[0].agent == "travel"
    assert trained.bundle.model.fast_path is None


def test_by_default_logged_text_stays_out_and_a_single_row_agent_is_kept(quick, tmp_path):
    secret = Row((Turn("zebulon quixote mnemonic"),), "lonely")
    bundle, warnings = quick([*rows(20), secret], target_precision=0.999)
    assert not any(b"zebulon" in file.read_bytes() for file in (tmp_path / "model").iterdir())
    assert Router(bundle).route(secret.text).candidates[0].agent == "lonely"
    assert any("cannot support a precision of 99.9%" in warning for warning in warnings)


def test_overlapping_agents_are_reported_with_requests(quick):
    twins = [replace(row, agent="payments") for row in rows(20, seed=3) if row.agent == "billing"]
    bundle, warnings = quick(rows(20) + twins, threshold=0.9)
    decisions = [Router(bundle).route(row.text) for row in rows(20, seed=9)[:20]]
    assert any(decision.reason == "ambiguous" for decision in decisions)
    assert {candidate.agent for candidate in decisions[0].candidates[:2]} == {"billing", "payments"}
    assert any(warning.startswith('"billing" and "payments" overlap: "') for warning in warnings)


def test_a_failed_run_leaves_the_bundle_and_a_good_one_keeps_the_users_files(quick, tmp_path):
    first, _ = quick(rows(10))
    (tmp_path / "model" / "notes.txt").write_text("mine")
    with pytest.raises(KeyboardInterrupt), staging(tmp_path / "model"):
        raise KeyboardInterrupt
    assert Router.load(tmp_path / "model").manifest == first.manifest
    second, _ = quick(rows(12))
    assert Router.load(tmp_path / "model").manifest == second.manifest != first.manifest
    assert (tmp_path / "model" / "notes.txt").read_text() == "mine"
    assert [entry.name for entry in tmp_path.iterdir()] == ["model"]


def test_a_folder_of_other_things_is_not_replaced(quick, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "manifest.json").write_text("{}")
    with pytest.raises(InputError, match="not a model bundle"):
        quick(rows(10))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["my vpn is down again", "where is the invoice for march"], True),
        (["Reconciles ledgers, invoices, receipts.", "Converts currencies using rates."], True),
        (["my vpn is down again"] * 20 + ["帮我写个周报"], False),
        (["Summarise this passage on the city of 北京, its people and its long history"] * 9, True),
        (["wo ist meine rechnung geblieben", "bitte einen raum buchen"], False),
        (["dónde está mi factura", "quiero reservar una sala"], False),
    ],
)
def test_english_is_told_from_other_languages(texts, expected):
    assert is_english(texts) is expected
