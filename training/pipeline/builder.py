"""One model from a fine-tuned encoder: export it, check it, and add head and lexicon."""

from dataclasses import dataclass
from pathlib import Path

from router_model.agents.examples import Example, Examples
from router_model.errors import InputError
from router_model.model.encoder import Encoder
from router_model.model.model import Model
from router_model.model.tagger import Tagger
from training.calibrate.confidence import shipped_prior
from training.export.exporter import Exporter
from training.export.fidelity import fidelity_of
from training.export.vocabulary import Vocabulary
from training.fit.finetune import Trainer
from training.fit.head import build_head
from training.fit.lexicon import (
    fit_lexicon,
    logged_scripts,
    readable_scripts,
    real_words_near,
    vocabulary_of,
)
from training.options import Options, Precision
from training.progress import Progress


@dataclass(frozen=True)
class FittedModel:
    model: Model  # not calibrated yet
    exemplars: list[Example]  # those of the model's head
    examples: Examples


class ModelBuilder:
    def __init__(
        self,
        trainer: Trainer,
        vocabulary: Vocabulary,
        background: Examples,
        agent_count: int,
        options: Options,
        progress: Progress,
    ) -> None:
        self.precision: Precision = options.precision
        self._trainer, self._backbone = trainer, trainer.backbone
        self.exporter = Exporter(trainer.backbone, vocabulary)
        self._background = background
        self._agent_count = agent_count
        self._private = not options.keep_examples
        self._progress = progress

    def model(
        self, examples: Examples, checks: Examples, tagger: Tagger, graph: Path
    ) -> FittedModel:
        """Write the graph as it is now, and hold it to the torch model on `checks`."""
        self._trainer.move_back(examples)
        encoder = self._export([example for example in checks if example.is_positive], graph)
        head, exemplars = build_head(encoder, self._trainer.vectors, examples, self._background)
        with_background = [*examples, *self._background]
        vocabulary = vocabulary_of(with_background, encoder.tokenizer, private=self._private)
        model = Model(
            encoder=encoder,
            head=head,
            lexicon=fit_lexicon(with_background, self._agent_count),
            tagger=tagger,
            confidence=shipped_prior().mean,
            vocabulary=vocabulary,
            real_words=real_words_near(vocabulary, encoder.tokenizer),
            logged_scripts=logged_scripts(examples),
            trained_agents=self._agent_count,
            scripts=readable_scripts(examples, encoder.tokenizer),
        )
        return FittedModel(model, exemplars, examples)

    def _export(self, checks: Examples, graph: Path) -> Encoder:
        encoder = self.exporter.export(graph, self.precision)
        fidelity = fidelity_of(encoder, self._backbone, self._trainer.vectors[:-1], checks)
        if fidelity.holds:
            return encoder
        if self.precision == "fp32":
            raise InputError(
                f'The ONNX export of "{self._backbone.name}" does not match the torch model. '
                "Choose another --encoder."
            )
        self._progress.warn(
            f"int8 weights lose accuracy with this encoder ({fidelity.broken - fidelity.fixed} "
            f"of {fidelity.rows} rows, mean cosine {fidelity.cosine:.3f}), so the bundle has "
            "fp32 weights. It is larger and slower."
        )
        self.precision = "fp32"
        return self._export(checks, graph)
