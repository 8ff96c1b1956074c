"""Rows that are probably mislabelled, by what the other rows teach."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix, hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from router_model.errors import InputError
from router_model.model.arrays import Floats, Integers
from router_model.model.lexicon import features
from router_model.schema.identity import clipped
from router_model.text.normalisation import normalise
from training.data.checks import FEW_ROWS
from training.data.labels import without_superseded
from training.data.rows import Row
from training.fit.backbone import backbone_for
from training.progress import Progress

FOLDS = 5

_INVERSE_REGULARISATION = 10.0  # scikit-learn's C
_LEXICAL_WEIGHT = 0.7  # the length of a text's lexical features, beside its unit embedding
_MAX_WEIGHTS = 1_500_000  # agents times lexical features
_MAX_FITTED = 20_000  # rows for each fold's model. More cost time, and find the same rows.
_STEPS = 60


@dataclass(frozen=True)
class Suspect:
    row: Row
    likely: str
    likely_probability: float
    own_probability: float

    @property
    def suspicion(self) -> float:
        """The margin is above 0 where another label is likelier than the row's own."""
        return self.likely_probability - self.own_probability

    def to_dict(self) -> dict[str, object]:
        return {
            "place": self.row.place,
            "text": self.row.text,
            "agent": self.row.agent,
            "likely_agent": self.likely,
            "likely_chance": self.likely_probability,
            "own_chance": self.own_probability,
        }


def audit(rows: Sequence[Row], encoder: str | None, progress: Progress) -> list[Suspect]:
    """Return every row that can be judged, the most suspect first.

    The judge is a linear model on the frozen encoder. It is a little weaker than the fine-tuned
    one, but five of them take less time than one fine-tuning.
    """
    rows = _auditable(rows, progress)
    texts = [_text_of(row) for row in rows]
    names, labels = np.unique([row.agent for row in rows], return_inverse=True)
    distinct, places = np.unique(np.array(texts, dtype=object), return_inverse=True)
    embeddings = backbone_for(texts, encoder, progress).embed(distinct.tolist())[places]
    progress.info(f"Judging each of {len(rows):,} rows by models that never saw it.")
    limit = _MAX_WEIGHTS // len(names)
    vectoriser = TfidfVectorizer(analyzer=_features, max_features=limit, dtype=np.float32)
    lexical = _LEXICAL_WEIGHT * vectoriser.fit_transform(rows)
    inputs = hstack([csr_matrix(embeddings), lexical]).tocsr()
    probabilities = _out_of_fold(inputs, labels, places)
    everyone = np.arange(len(rows))
    own = probabilities[everyone, labels].copy()
    probabilities[everyone, labels] = -1
    suspects = [
        Suspect(row, str(names[other.argmax()]), float(other.max()), float(probability))
        for row, other, probability in zip(rows, probabilities, own, strict=True)
    ]
    return sorted(suspects, key=lambda suspect: -suspect.suspicion)


def _auditable(rows: Sequence[Row], progress: Progress) -> list[Row]:
    rows = without_superseded(rows)
    counts = Counter(row.agent for row in rows)
    if sum(count >= FEW_ROWS for count in counts.values()) < 2:
        raise InputError(f"An audit needs two agents with at least {FEW_ROWS} rows each.")
    if tiny := sorted(agent for agent, count in counts.items() if count < FEW_ROWS):
        progress.warn(
            f"Rows of an agent with under {FEW_ROWS} have little to be judged by, and may be "
            f"listed wrongly: {', '.join(tiny[:10])}."
        )
    return rows


def _text_of(row: Row) -> str:
    """Join the turns, the newest first, so that a follow-up has its subject behind it."""
    asked = [clipped(turn.text) for turn in row.turns if turn.by_user]
    return normalise(" ".join(asked[:-4:-1]))


def _features(row: Row) -> list[str]:
    """Each comes again with each context value, since a tenant can change what words mean."""
    found = features(_text_of(row)) or [0]
    return [f"{key} {value}" for value in ("", *row.context_values) for key in found]


def _out_of_fold(inputs: csr_matrix, labels: Integers, texts: Integers) -> Floats:
    """Each agent is spread over the folds. Copies of a text share one, or would vouch for it."""
    rng, first_rows = np.random.default_rng(0), np.unique(texts, return_index=True)[1]
    by_agent = np.lexsort((rng.random(len(first_rows)), labels[first_rows]))
    folds, order = (by_agent.argsort() % FOLDS)[texts], rng.permutation(len(labels))
    held_out = [folds == fold for fold in np.unique(folds)]
    splits = [(order[~out[order]][:_MAX_FITTED], np.flatnonzero(out)) for out in held_out]
    if any(len(set(labels[fitted])) < 2 for fitted, _ in splits):
        raise InputError("An audit needs more different texts than these logs have.")
    model = LogisticRegression(C=_INVERSE_REGULARISATION, max_iter=_STEPS)
    with warnings.catch_warnings(action="ignore"):  # of early stops, and of a fold's missing agents
        found = cross_val_predict(model, inputs, labels, cv=splits, method="predict_proba")
    return np.asarray(found)
