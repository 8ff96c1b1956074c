"""What the model knows of words: the lexicons, the spellings and the scripts."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC
from tokenizers import Tokenizer

from router_model.agents.examples import Examples
from router_model.model.agent_vectors import request_counts
from router_model.model.arrays import Floats, Integers
from router_model.model.encoder import is_one_token
from router_model.model.lexicon import Lexicon, term_frequencies
from router_model.model.model import SHORT
from router_model.model.preprocessing import CORRECTABLE, conversation_blocks
from router_model.text.normalisation import words
from router_model.text.scripts import NO_LETTERS, scripts_of, word_count
from training import settings
from training.augment.languages import english_dictionary
from training.data.rows import Row
from training.fit.examples import NO_AGENT

_KNOWN_SCRIPT = 1000  # tokens in the encoder's vocabulary


def fit_lexicon(examples: Examples, agent_count: int) -> Lexicon:
    """Background examples are a class of their own, so everyday words speak for no agent."""
    usable = [example for example in examples if example.kind not in ("negative", "excerpt")]
    labels = [example.agent if example.agent >= 0 else NO_AGENT for example in usable]
    [lexicon] = _fit([[example.text for example in usable]], labels, agent_count)
    # A description is dense with the words that name an agent's work, so they count for more.
    gain = 1 + 1 / (1 + request_counts(examples, agent_count))
    return replace(lexicon, weights=(lexicon.weights * gain[lexicon.agents]).astype(np.float32))


def fit_conversation(rows: Sequence[Row], names: Sequence[str]) -> list[Lexicon]:
    """Return a lexicon for each block of a conversation, or none where the logs have too few."""
    index = {name: index for index, name in enumerate(names)}
    later = [row for row in rows if len(row.turns) > 1 and row.agent in index]
    found = sorted({(conversation_blocks(row.turns), index[row.agent]) for row in later})
    labels = [agent for _, agent in found]
    if len(found) < settings.MIN_CONVERSATIONS or len(set(labels)) < 2:
        return []
    return _fit(list(zip(*(blocks for blocks, _ in found), strict=True)), labels, len(names))


def _fit(blocks: Sequence[Sequence[str]], labels: list[int], agent_count: int) -> list[Lexicon]:
    """Fit one linear SVM on the blocks side by side. Each block has a text for each label."""
    limit = min(settings.MAX_FEATURES, settings.MAX_WEIGHTS // agent_count) // len(blocks)
    keys, idf, matrices = zip(*(_tfidf(texts, limit) for texts in blocks), strict=True)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        solver = LinearSVC(fit_intercept=False, dual=True, tol=0.01, random_state=0)
        coefficients = solver.fit(sparse.hstack(matrices, "csr"), labels).coef_
    if len(solver.classes_) == 2:
        coefficients = np.vstack([-coefficients, coefficients])
    weights = np.zeros((coefficients.shape[1], agent_count), np.float32)
    weights[:, solver.classes_[solver.classes_ >= 0]] = coefficients[solver.classes_ >= 0].T
    # Only differences between agents matter, and centred, most weights are next to nothing.
    weights -= np.median(weights, axis=1, keepdims=True)
    agents = np.argsort(-np.abs(weights), axis=1, kind="stable")[:, : settings.AGENTS_PER_FEATURE]
    edges = np.cumsum([len(one) for one in keys])[:-1]
    kept = np.split(np.take_along_axis(weights, agents, axis=1), edges)
    return list(map(Lexicon, keys, idf, np.split(agents.astype(np.int16), edges), kept))


def _tfidf(texts: Sequence[str], limit: int) -> tuple[Integers, Floats, sparse.csr_matrix]:
    """Return the keys, their inverse document frequencies, and the rows as `Lexicon` sees them."""
    found, frequencies = zip(*(term_frequencies(text or "0") for text in texts), strict=True)
    keys, columns, counts = np.unique(np.concatenate(found), False, True, True)
    starts = np.cumsum([0, *map(len, found)])
    matrix = sparse.csr_matrix((np.concatenate(frequencies), columns, starts))
    kept = np.sort(np.argsort(-counts, kind="stable")[:limit])
    if len(keys) > settings.MANY_FEATURES:
        kept = kept[counts[kept] > 1]
    idf = 1 + np.log((1 + len(texts)) / (1 + counts[kept]))
    matrix = matrix[:, kept].multiply(idf).tocsr()
    known = np.diff(matrix.indptr).clip(1) / np.diff(starts).clip(1)
    lengths = np.sqrt(matrix.power(2).sum(axis=1).A1 / known).clip(1e-9)
    return keys[kept], idf.astype(np.float32), sparse.diags(1 / lengths) @ matrix


def logged_length(examples: Examples) -> float:
    """Return a number of words that nearly all of the team's requests stay under."""
    lengths = [word_count(scripts_of(one.text)) for one in examples if one.is_request]
    return max(SHORT, float(np.quantile(lengths or [0], 0.98)))


def vocabulary_of(examples: Examples, tokenizer: Tokenizer, *, private: bool) -> list[str]:
    """If `private`, a word from the logs is listed only if the encoder lists it anyway."""
    counts = Counter(
        word
        for example in examples
        for word in CORRECTABLE.findall(example.text)
        if not (private and example.kind == "log") or is_one_token(tokenizer, word)
    )
    return [word for word, _ in counts.most_common(settings.MAX_VOCABULARY)]


def real_words_near(vocabulary: Sequence[str], tokenizer: Tokenizer) -> list[str]:
    """List the dictionary's words that the speller would take for typos, as "paris" for "pairs"."""
    dictionary = english_dictionary()
    near = {word for known in vocabulary for word in dictionary.edit_distance_1(known)}
    real = (near & dictionary.word_frequency.dictionary.keys()).difference(vocabulary)
    return sorted(
        word for word in real if CORRECTABLE.fullmatch(word) and not is_one_token(tokenizer, word)
    )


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
