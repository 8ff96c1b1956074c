"""One model from one set of lessons: fine-tune, export, check, and add the head and the lexicon."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from router_model.errors import InputError
from router_model.model.classifier import Model
from router_model.model.encoder import Encoder
from training.calibrate.confidence import PRIOR
from training.export.exporter import Exporter
from training.export.fidelity import fidelity_of
from training.export.vocabulary import Vocabulary
from training.fit.backbone import Network
from training.fit.background import Background
from training.fit.examples import Lesson
from training.fit.finetune import LEARNING_RATE, Trainee
from training.fit.head import build_head
from training.fit.lexicon import fit_lexicon, readable_scripts, vocabulary_of
from training.options import Options, Precision
from training.progress import Listener

_FURTHER_RATE = 0.7  # of the first learning rate
# How far the shipped weights go toward the tuned ones. Descriptions are less to be trusted.
_TRUST_IN_DESCRIPTIONS = 0.1
_TRUST_IN_REQUESTS = 0.8


@dataclass(frozen=True)
class Learned:
    model: Model  # not calibrated yet
    examples: list[Lesson]  # those of the model's head
    lessons: Sequence[Lesson]


class Learner:
    def __init__(
        self,
        network: Network,
        vocabulary: Vocabulary,
        background: Background,
        agent_count: int,
        options: Options,
        listener: Listener,
    ) -> None:
        self.precision: Precision = options.precision
        self.trainee = Trainee(network)
        self._network = network
        self.exporter = Exporter(network, vocabulary)
        self._background = background
        self._agent_count = agent_count
        self._private = not options.keep_examples
        self._listener = listener

    def start(self, lessons: Sequence[Lesson], batches: Sequence[Sequence[Lesson]]) -> None:
        self.trainee.start_over([*lessons, *self._background.lessons], self._agent_count)
        self.trainee.study(batches, LEARNING_RATE, self._listener.step)

    def go_on(self, batches: Sequence[Sequence[Lesson]]) -> None:
        self.trainee.study(batches, LEARNING_RATE * _FURTHER_RATE, self._listener.step)

    def model(self, lessons: Sequence[Lesson], checks: Sequence[Lesson], graph: Path) -> Learned:
        """Write the graph as it is now, and hold it to the torch model on `checks`."""
        requests = min(1, 2 * sum(lesson.is_request for lesson in lessons) / len(lessons))
        trust = _TRUST_IN_DESCRIPTIONS + requests * (_TRUST_IN_REQUESTS - _TRUST_IN_DESCRIPTIONS)
        with self.trainee.averaged(trust):
            encoder = self._export([at for at in checks if at.shows_agent], graph)
        head, examples = build_head(
            encoder, self.trainee.vectors, lessons, self._background.lessons
        )
        with_background = [*lessons, *self._background.lessons]
        model = Model(
            encoder=encoder,
            head=head,
            lexicon=fit_lexicon(with_background, self._agent_count),
            calibration=PRIOR,
            vocabulary=vocabulary_of(with_background, encoder.tokenizer, private=self._private),
            scripts=readable_scripts(lessons, encoder.tokenizer),
        )
        return Learned(model, examples, lessons)

    def _export(self, checks: Sequence[Lesson], graph: Path) -> Encoder:
        encoder = self.exporter.export(graph, self.precision)
        fidelity = fidelity_of(encoder, self._network, self.trainee.vectors[:-1], checks)
        if fidelity.holds:
            return encoder
        if self.precision == "fp32":
            raise InputError(
                f'The ONNX export of "{self._network.name}" does not match the torch model. '
                "Choose another --encoder."
            )
        self._listener.warn(
            f"int8 weights lose accuracy with this encoder ({fidelity.spoiled - fidelity.mended} "
            f"of {fidelity.rows} rows, mean cosine {fidelity.cosine:.3f}), so the bundle has "
            "fp32 weights. It is larger and slower."
        )
        self.precision = "fp32"
        return self._export(checks, graph)
