"""Agents that are added to a trained model from their capability files, with no training."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from router_model.agents.capabilities import Capability
from router_model.agents.examples import Example, Examples, file_examples
from router_model.agents.labels import Labels
from router_model.bundle import layout
from router_model.bundle.contents import Agent, Bundle, Exemplar, agent_thresholds
from router_model.model.agent_vectors import agents_near, head_of
from router_model.model.arrays import Floats
from router_model.model.head import Head
from router_model.model.preprocessing import CORRECTABLE
from router_model.routing import few_shot
from router_model.routing.changes import in_effect, renamed
from router_model.text.normalisation import digest, normalise

MAX_ADDED = 2000

_MAX_TEXTS = 48  # of a file, so that adding it takes well under a second
_MAX_NEGATIVES = 12
_MAX_CHARACTERS = 500
# The encoder was not fine-tuned on an added agent, so its texts lie further apart. Where there
# are no examples to measure that on, this bias makes up for it.
_CLASS_BIAS = 0.15

_Cache = Callable[[str, Callable[[], bytes]], bytes]


class _Learned(NamedTuple):
    head: Head  # of this one agent
    exemplars: list[Example]
    words: few_shot.WordWeights | None


class Overlay:
    """It remembers each file's vectors, so that one more agent costs only its own texts."""

    def __init__(self, bundle: Bundle, cache: _Cache = lambda key, compute: compute()) -> None:
        """`cache` keeps each file's embeddings beyond this object's life."""
        self._bundle, self._cache = bundle, cache
        self._known: dict[Capability, _Learned] = {}

    def over(self, added: Iterable[Capability], files: Sequence[Capability] = ()) -> Bundle:
        """Return the bundle with these agents: `files` are the team's own, and outrank `added`.

        Of a trained agent's file, only `aliases`, `replaces` and `enabled` count.
        """
        described = in_effect(files, added, self._bundle.policy.labels)
        bundle = renamed(self._bundle, Labels(described))
        trained, fallbacks = {a.name for a in bundle.agents}, bundle.policy.rules.fallback_agents
        new = [file for file in described if file.name not in trained]
        new = [file for file in new if file.examples or file.name not in fallbacks]
        # The lexicon knows a split agent, and cannot tell its parts apart.
        successors = bundle.policy.labels.successors
        split = [place for place, agent in enumerate(bundle.agents) if successors(agent.name)]
        bundle = replace(bundle, model=bundle.model.excluding(split)) if split else bundle
        return self._extended(bundle, sorted(new, key=lambda file: file.name))

    def _extended(self, bundle: Bundle, files: Sequence[Capability]) -> Bundle:
        model = bundle.model
        self._known = {file: self._known.get(file) or self._learned(file) for file in files}
        if not files:
            return bundle
        learned = dict(enumerate(self._known.values(), len(bundle.agents)))
        head = _joined([model.head, *(one.head for one in learned.values())])
        exemplars = [exemplar for one in learned.values() for exemplar in one.exemplars]
        if columns := {agent: one.words for agent, one in learned.items() if one.words}:
            model = replace(model, lexicon=few_shot.with_columns(model.lexicon, columns))
        jargon = (word for exemplar in exemplars for word in CORRECTABLE.findall(exemplar.text))
        vocabulary = tuple(dict.fromkeys((*model.vocabulary, *jargon)))
        model = model.excluding(agents_near(head.exemplars[-len(exemplars) :], head))
        added = tuple(
            Agent(f.name, f.description, 0, f.threshold, f.aliases, f.replaces, f.enabled)
            for f in files
        )
        texts = tuple(Exemplar("capability_file", exemplar.original) for exemplar in exemplars)
        return replace(
            bundle,
            model=replace(model, head=head, vocabulary=vocabulary),
            agents=bundle.agents + added,
            exemplars=bundle.exemplars + texts,
            policy=replace(bundle.policy, agent_thresholds=agent_thresholds(bundle.agents + added)),
        )

    @cached_property
    def _whitening(self) -> Floats:
        return few_shot.whitening_of(self._bundle.model.head)

    def _learned(self, file: Capability) -> _Learned:
        model = self._bundle.model
        by_kind = defaultdict(list)
        for example in file_examples(file, agent=0, logged=None):
            # With no fine-tuning, the file's own statements stand in for requests.
            by_kind[example.kind].append(replace(example, kind="example"))
        texts = dict.fromkeys(by_kind["description"][: _MAX_TEXTS // 2] + by_kind["example"])
        exemplars = list(texts)[:_MAX_TEXTS] or by_kind["name"]
        negatives = [replace(one, kind="negative") for one in by_kind["negative"][:_MAX_NEGATIVES]]
        every = exemplars + negatives
        vectors, places = self._embedded(every), {one: place for place, one in enumerate(every)}

        def embed(some: Examples) -> Floats:
            return vectors[[places[one] for one in some]]

        head = head_of(every, exemplars, embed, model.head.follow_up)
        requests = set(by_kind["example"])
        examples = [place for place, one in enumerate(exemplars) if one in requests]
        # The fitted weights are scaled for the confidence that came with format 4.
        if len(examples) < few_shot.MIN_EXAMPLES or self._bundle.trained_format < 4:
            biased = replace(head, class_bias=head.class_bias + _CLASS_BIAS)
            return _Learned(biased, exemplars, None)
        words = few_shot.word_weights([one.text for one in exemplars], model.lexicon)
        return _Learned(few_shot.fitted(head, examples, self._whitening), exemplars, words)

    def _embedded(self, examples: Examples) -> Floats:
        texts = [normalise(example.original[:_MAX_CHARACTERS]) for example in examples]
        key = digest("\n".join([self._bundle.manifest.checksums[layout.GRAPH], *texts]))
        embed = self._bundle.model.encoder.embed
        stored = self._cache(key, lambda: np.array([*map(embed, texts)], np.float32).tobytes())
        return np.frombuffer(stored, np.float32).reshape(len(texts), -1)


def _joined(heads: Sequence[Head]) -> Head:
    """Put the agents of several heads into one, each head's after those of the one before."""
    offsets = np.cumsum([0, *(len(head.centroids) for head in heads)])
    arrays: dict[str, Any] = {}
    for name in ("centroids", "class_bias", "exemplars", "negatives", "exemplar_weights"):
        arrays[name] = np.concatenate([getattr(head, name) for head in heads])
    for name in ("exemplar_agents", "negative_agents"):
        shifted = zip(heads, offsets, strict=False)
        arrays[name] = np.concatenate([getattr(head, name) + offset for head, offset in shifted])
    return replace(heads[0], **arrays)
