"""The head of a fine-tuned encoder: exemplars, learned centroids and class bias."""

from collections import Counter
from dataclasses import replace

import numpy as np

from router_model.agents.examples import Example, Examples
from router_model.model.agent_vectors import exemplar_candidates, head_of, labels_of, request_counts
from router_model.model.arrays import Floats
from router_model.model.encoder import CachingEncoder, Encoder
from router_model.model.head import Head
from training import settings
from training.fit.backbone import embed_all
from training.fit.examples import NO_AGENT, sample_by_agent

_OFF_TOPIC_SAMPLE = 200


def build_head(
    encoder: Encoder, vectors: Floats, examples: Examples, background: Examples
) -> tuple[Head, list[Example]]:
    """Return the head and its exemplars. `vectors` are the learned centroids, follow-ups last."""
    encoder = CachingEncoder(encoder)

    def embed(some: Examples) -> Floats:
        found = embed_all(encoder, [example.text for example in some])
        return found.astype(np.float32).reshape(-1, vectors.shape[1])

    candidates = exemplar_candidates(examples)
    sample = sample_by_agent(candidates, _quota(candidates))
    exemplars = _without_mislabelled(sample, embed(sample) @ vectors.T)
    head = head_of(examples, exemplars, embed, follow_up=vectors[-1])
    requests = request_counts(examples, len(head.centroids))
    # A centroid that was learned from a description alone fits requests worse than the text does.
    centroids = np.where(requests[:, None] > 0, vectors[:-1], head.centroids)
    # A vague description lies near everything, and would take other agents' requests.
    off_topic = [example for example in background if example.agent == NO_AGENT]
    vagueness = centroids @ embed(off_topic[:_OFF_TOPIC_SAMPLE]).mean(axis=0)
    class_bias = (settings.CLASS_BIAS - vagueness + vagueness.mean()) / np.sqrt(1 + requests)
    return replace(head, centroids=centroids, class_bias=class_bias.astype(np.float32)), exemplars


def _without_mislabelled(sample: list[Example], cosines: Floats) -> list[Example]:
    """Each agent keeps at least its best example, and feedback always stays."""
    agents = labels_of(sample)
    gaps = cosines.max(1) - cosines[np.arange(len(agents)), agents]
    least = np.full(cosines.shape[1], np.inf)
    np.minimum.at(least, agents, gaps)
    fitting = gaps <= np.maximum(settings.MISLABEL_MARGIN, least[agents])
    return [one for one, fits in zip(sample, fitting, strict=True) if fits or one.from_feedback]


def _quota(examples: Examples) -> int:
    """Return the most exemplars for one agent. What small agents leave goes to the large."""
    counts = sorted(Counter(example.agent for example in examples).values())
    room = settings.MAX_EXEMPLARS * (4 if any(example.context for example in examples) else 1)
    for served, count in enumerate(counts):
        if count > (share := room // (len(counts) - served)):
            return max(settings.MIN_EXEMPLARS, share)
        room -= count
    return counts[-1]
