"""What the model knows of words: the lexicon, the spellings and the scripts."""

import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC
from tokenizers import Tokenizer

from router_model.agents.examples import Examples
from router_model.model.agent_vectors import request_counts
from router_model.model.encoder import is_one_token
from router_model.model.lexicon import Lexicon, features
from router_model.model.spelling import CORRECTABLE
from router_model.text.normalisation import words
from router_model.text.scripts import NO_LETTERS, scripts_of
from training.augment.languages import english_dictionary
from training.fit.examples import NO_AGENT

_AGENTS_PER_FEATURE = 16
_MAX_FEATURES = 200_000
_MAX_WEIGHTS = 20_000_000  # agents times features, which the solver holds in memory
_MAX_VOCABULARY = 50_000
_IN_USE = 0.05  # of the texts
_KNOWN_SCRIPT = 1000  # tokens in the encoder's vocabulary


def fit_lexicon(examples: Examples, agent_count: int) -> Lexicon:
    """Background examples are a class of their own, so everyday words speak for no agent."""
    usable = [example for example in examples if example.kind not in ("negative", "excerpt")]
    limit = min(_MAX_FEATURES, _MAX_WEIGHTS // agent_count)
    vectoriser = TfidfVectorizer(analyzer=features, max_features=limit)
    matrix = vectoriser.fit_transform([example.text for example in usable])
    labels = [example.agent if example.agent >= 0 else NO_AGENT for example in usable]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        solver = LinearSVC(fit_intercept=False, dual=True, tol=0.01, random_state=0)
        weights = solver.fit(matrix, labels).coef_[-agent_count:].T.astype(np.float32)
    # Only differences between agents matter, and centred, most weights are next to nothing.
    weights -= np.median(weights, axis=1, keepdims=True)
    # A description is dense with the words that name an agent's work, so they count for more.
    weights *= 1 + 1 / (1 + request_counts(examples, agent_count))
    agents = np.argsort(-np.abs(weights), axis=1, kind="stable")[:, :_AGENTS_PER_FEATURE]
    return Lexicon(
        keys=np.array(sorted(vectoriser.vocabulary_), dtype=np.uint32),
        idf=vectoriser.idf_.astype(np.float32),
        agents=agents.astype(np.int16),
        weights=np.take_along_axis(weights, agents, axis=1),
    )


def vocabulary_of(examples: Examples, tokenizer: Tokenizer, *, private: bool) -> list[str]:
    """If `private`, a word from the logs is listed only if the encoder lists it anyway."""
    counts = Counter(
        word
        for example in examples
        for word in CORRECTABLE.findall(example.text)
        if not (private and example.kind == "log") or is_one_token(tokenizer, word)
    )
    return [word for word, _ in counts.most_common(_MAX_VOCABULARY)]


def real_words_near(vocabulary: Sequence[str], tokenizer: Tokenizer) -> list[str]:
    """List the dictionary's words that the speller would take for typos, as "paris" for "pairs"."""
    dictionary = english_dictionary()
    near = {word for known in vocabulary for word in dictionary.edit_distance_1(known)}
    real = (near & dictionary.word_frequency.dictionary.keys()).difference(vocabulary)
    return sorted(
        word for word in real if CORRECTABLE.fullmatch(word) and not is_one_token(tokenizer, word)
    )


def logged_scripts(examples: Examples) -> list[str]:
    """List the scripts that are in real use among the team's own texts."""
    own = [example.text for example in examples if example.is_positive]
    uses = Counter(Counter(scripts_of(text)).most_common(1)[0][0] for text in own)
    return sorted(script for script, count in uses.items() if count >= _IN_USE * len(own))


def readable_scripts(examples: Examples, tokenizer: Tokenizer) -> list[str]:
    """List the scripts of the encoder's pretraining, and those of examples that it can tokenise."""
    pretrained = Counter(scripts_of(token)[0] for token in tokenizer.get_vocab())
    readable = {script for script, tokens in pretrained.items() if tokens >= _KNOWN_SCRIPT}
    readable.discard(NO_LETTERS)
    own = [example.text for example in examples if example.is_positive]
    if sum(scripts_of(text) == [NO_LETTERS] for text in own) >= 0.01 * len(own):
        readable.add(NO_LETTERS)  # some teams do route bare order numbers
    unknown = {tokenizer.token_to_id(name) for name in ("[UNK]", "<unk>")}
    spelled: dict[str, list[bool]] = {}
    for word in {word for text in own for word in words(text) if word[0].isalpha()}:
        if (script := scripts_of(word)[0]) not in readable:
            spelled.setdefault(script, []).append(unknown.isdisjoint(tokenizer.encode(word).ids))
    return sorted(readable | {script for script, found in spelled.items() if np.mean(found) >= 0.8})
