"""The plain baseline that a model has to beat."""

import math
import re
from collections.abc import Sequence

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

_MAX_CHARACTERS = 5_000_000  # beyond them it learns from every nth text, to bound time and memory


def tfidf_baseline(texts: Sequence[str], labels: Sequence[str], asked: Sequence[str]) -> list[str]:
    """Fit a linear SVM to the TF-IDF of raw `texts`, and return its label for each of `asked`."""
    stride = math.ceil(sum(map(len, texts)) / _MAX_CHARACTERS)
    chinese = sum(bool(re.search("[\u4e00-\u9fff]", text)) for text in texts) > len(texts) / 4
    characters = (1, 2) if chinese else (3, 4)
    features = make_union(
        TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), token_pattern=r"\w+|\S"),
        TfidfVectorizer(sublinear_tf=True, ngram_range=characters, analyzer="char_wb"),
    )
    model = make_pipeline(features, LinearSVC(random_state=0))
    return list(map(str, model.fit(texts[::stride], labels[::stride]).predict(asked)))
