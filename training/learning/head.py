"""Each agent's vectors, taken from the exported encoder."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from router_model.arrays import Floats
from router_model.encoder import Encoder
from router_model.head import Head
from training.learning.lessons import Lesson, sample_by_agent

_MAX_EXAMPLES = 4096  # in all, since every request is compared with each
_MIN_EXAMPLES = 8  # for each agent, however many agents there are
_MISFIT = 0.2  # an example this much nearer to another centre is probably mislabelled
_HEAD_START = 0.2  # for an agent with no requests; it shrinks with the root of their number


def build_head(
    encoder: Encoder, vectors: Floats, lessons: Sequence[Lesson]
) -> tuple[Head, list[Lesson]]:
    """`vectors` are the agents' centres, then the follow-up vector. Also gives the examples."""
    centres = vectors[:-1]
    shown = [lesson for lesson in lessons if lesson.shows_agent]
    whole = [lesson for lesson in shown if lesson.kind != "excerpt"]
    examples = sample_by_agent(whole, _quota(whole))
    embeddings = _embed(encoder, examples, vectors.shape[1])
    agents = np.array([lesson.agent for lesson in examples])

    cosines = embeddings @ vectors.T
    shortfall = cosines.max(1) - cosines[np.arange(len(agents)), agents]
    least = np.full(len(centres), np.inf)
    np.minimum.at(least, agents, shortfall)
    kept = shortfall <= np.maximum(_MISFIT, least[agents])

    requests = np.bincount([at.agent for at in shown if at.is_request], minlength=len(centres))
    declined = [lesson for lesson in lessons if lesson.kind == "declined"]
    head = Head(
        centres=centres,
        head_starts=(_HEAD_START / np.sqrt(1 + requests)).astype(np.float32),
        follow_up=vectors[-1],
        examples=embeddings[kept],
        example_agents=agents[kept],
        declined=_embed(encoder, declined, vectors.shape[1]),
        declined_agents=np.array([lesson.agent for lesson in declined], dtype=np.int64),
    )
    return head, [lesson for lesson, keep in zip(examples, kept, strict=True) if keep]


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
    embeddings = [encoder.embed(lesson.text) for lesson in lessons]
    return np.array(embeddings, dtype=np.float32).reshape(len(lessons), width)
