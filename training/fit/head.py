"""Each agent's vectors, taken from the exported encoder."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from router_model.model.arrays import Floats
from router_model.model.encoder import Encoder
from router_model.model.head import Head, mean_directions
from training.fit.described import distinctive
from training.fit.embedding import embed_all
from training.fit.examples import NO_AGENT, Lesson, request_counts, sample_by_agent

_MAX_EXAMPLES = 4096  # in all
_SHORTLIST = 6
_MIN_EXAMPLES = 8  # for each agent, however many agents there are
_OFF_TOPIC_SAMPLE = 200
_MISFIT = 0.2  # an example this much nearer to another centre is probably mislabelled
_HEAD_START = 0.2  # for an agent with no requests; it shrinks with the root of their number


def build_head(
    encoder: Encoder, vectors: Floats, lessons: Sequence[Lesson], background: Sequence[Lesson]
) -> tuple[Head, list[Lesson]]:
    """`vectors` are the agents' centres, then the follow-up vector. Also gives the examples."""
    width = vectors.shape[1]
    examples, embeddings = _examples(encoder, vectors, lessons)
    agents = np.array([lesson.agent for lesson in examples])
    requests = request_counts(lessons, len(vectors) - 1)

    # A centre that was learned from a description alone fits real requests worse than it does.
    means = mean_directions(embeddings, agents, len(requests))
    centres = np.where(requests[:, None] > 0, vectors[:-1], means)
    if len(described := np.flatnonzero(requests == 0)):
        own = [at for at in lessons if at.shows_agent and not requests[at.agent]]
        places = described.searchsorted([lesson.agent for lesson in own])
        centres[described] = distinctive(means[described], _embed(encoder, own, width), places)

    # A vague description lies near everything, and would take other agents' requests.
    off_topic = [lesson for lesson in background if lesson.agent == NO_AGENT][:_OFF_TOPIC_SAMPLE]
    vagueness = centres @ _embed(encoder, off_topic, width).mean(axis=0)
    head_starts = (_HEAD_START - vagueness + vagueness.mean()) / np.sqrt(1 + requests)

    declined = [lesson for lesson in lessons if lesson.kind == "declined"]
    head = Head(
        centres=centres,
        head_starts=head_starts.astype(np.float32),
        example_shares=np.where(requests > 0, 0.5, 0.0).astype(np.float32),
        follow_up=vectors[-1],
        examples=embeddings,
        example_agents=agents,
        declined=_embed(encoder, declined, width),
        declined_agents=np.array([lesson.agent for lesson in declined], dtype=np.int64),
        shortlist=_SHORTLIST,
    )
    return head, examples


def _examples(
    encoder: Encoder, vectors: Floats, lessons: Sequence[Lesson]
) -> tuple[list[Lesson], Floats]:
    """Grouped by agent, and at least one for each."""
    whole = [at for at in lessons if at.shows_agent and at.kind not in ("excerpt", "name")]
    covered = {lesson.agent for lesson in whole}
    whole += [at for at in lessons if at.kind == "name" and at.agent not in covered]
    sample = sample_by_agent(whole, _quota(whole))
    embeddings = _embed(encoder, sample, vectors.shape[1])
    agents = np.array([lesson.agent for lesson in sample])
    cosines = embeddings @ vectors.T
    shortfall = cosines.max(1) - cosines[np.arange(len(agents)), agents]
    least = np.full(len(vectors), np.inf)
    np.minimum.at(least, agents, shortfall)
    kept = shortfall <= np.maximum(_MISFIT, least[agents])
    kept |= np.array([lesson.from_feedback for lesson in sample])
    return [lesson for lesson, keep in zip(sample, kept, strict=True) if keep], embeddings[kept]


def _quota(lessons: Sequence[Lesson]) -> int:
    """The most examples for one agent. What small agents leave unused goes to the large."""
    counts = sorted(Counter(lesson.agent for lesson in lessons).values())
    room = _MAX_EXAMPLES
    for served, count in enumerate(counts):
        if count > (share := room // (len(counts) - served)):
            return max(_MIN_EXAMPLES, share)
        room -= count
    return counts[-1]


def _embed(encoder: Encoder, lessons: Sequence[Lesson], width: int) -> Floats:
    embeddings = embed_all(encoder, (lesson.text for lesson in lessons))
    return np.array(embeddings, dtype=np.float32).reshape(len(lessons), width)
