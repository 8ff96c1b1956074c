"""The fine-tuning runs of one training, each taught by a larger encoder if there is one."""

import random
from collections.abc import Iterator, Sequence

from router_model.agents.examples import Example, Examples, example_of
from router_model.errors import InputError
from training.augment.languages import languages_of, readable_languages
from training.fit.backbone import Backbone, load_backbone
from training.fit.batches import encoder_batches, with_unlabelled
from training.fit.examples import UNLABELLED
from training.fit.finetune import Trainer
from training.progress import Progress

_FEW_UNLABELLED = 200


def load_teacher(name: str, examples: Examples, unlabelled: int, progress: Progress) -> Backbone:
    teacher = load_backbone(name, "--teacher")
    used = languages_of([example.text for example in examples if example.kind != "name"])
    if not set(used) <= set(readable_languages(teacher.tokenizer)):
        raise InputError(
            f'The teacher "{name}" cannot read Chinese, which the data holds. '
            "Give --teacher a multilingual model."
        )
    progress.say(f"Teacher: {name}, with {unlabelled:,} unlabelled requests.")
    if unlabelled < _FEW_UNLABELLED:
        progress.warn(
            "A teacher helps through the requests that it labels, and has few or none. "
            "Give it some thousands with --unlabelled."
        )
    return teacher


def unlabelled_examples(texts: Sequence[str]) -> list[Example]:
    return sorted({example_of(text, UNLABELLED, "log") for text in texts})


def fine_tuning_runs(
    trainer: Trainer,
    teacher: Trainer | None,
    parts: Sequence[Examples],
    background: Examples,
    unlabelled: Examples,
    rng: random.Random,
    progress: Progress,
) -> Iterator[None]:
    """Fine-tune on each part in turn, and pause after each with the trainer at its weights.

    The teacher learns each part anew, or it would pass on the labels of held-out rows.
    """
    plans = [encoder_batches(part, background, rng) for part in parts]
    taught = [with_unlabelled(plan, unlabelled, rng) for plan in plans] if teacher else []
    progress.plan(sum(map(len, plans + taught)))
    for part, plan, own_plan in zip(parts, plans, taught or plans, strict=True):
        if teacher:
            teacher.fit([*part, *background], plan)
            teacher.move_back(part)
        trainer.fit([*part, *background], own_plan, teacher)
        yield
