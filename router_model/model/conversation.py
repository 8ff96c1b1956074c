"""Following a conversation: who had it, and whether the last turn stays with them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from router_model.model.arrays import Floats, softmax
from router_model.model.confidence import FEATURES, Prediction, ScoredMessage, log_shares
from router_model.model.preprocessing import conversation_blocks, in_a_row
from router_model.schema.request import ContextValues, Turn

if TYPE_CHECKING:
    from router_model.model.model import Model

MAX_LOOK_BACK = 16  # user turns

_NEGLIGIBLE = 0.02  # A turn that could move the answer less than this is not read.
_OFFER_CHARACTERS = 240


class TurnState(NamedTuple):
    """What is known after one of the user's turns."""

    prediction: Prediction
    earlier: Floats | None = None  # who had the conversation, if the turn was weighed against that
    continuation: float = 0.0  # the probability that it stays with them


@dataclass(frozen=True)
class Conversation:
    """It carries the agents' probabilities from turn to turn, as far back as they matter."""

    model: "Model"
    turns: Sequence[Turn]
    current: Floats | None  # as `Model.predict` takes it
    context: ContextValues

    def predict(self) -> Prediction:
        state = self.after(len(self.turns) - 1)
        if (features := self.features(state)) is None:
            return state.prediction
        shares = softmax(features @ self.model.confidence.vectors["conversation"])
        return replace(state.prediction, probabilities=shares[:-1])

    def features(self, last: TurnState) -> Floats | None:
        """Return a row for each agent and a last one for no agent, if earlier turns can count.

        The team's own conversations teach what the words of those turns say of each agent.
        """
        probabilities, count = last.prediction.probabilities, len(self.model.head.centroids)
        if last.earlier is None or self.current is not None or not probabilities.any():
            return None
        table = np.zeros((count + 1, len(FEATURES["conversation"])))
        table[:, 0] = log_shares(np.append(probabilities, max(0.0, 1 - probabilities.sum())))
        table[-1, 1], table[:-1, 2] = 1, last.earlier
        if self.model.conversation:
            blocks = zip(self.model.conversation, conversation_blocks(self.turns), strict=True)
            own, *before = (lexicon.score(text, count)[0] for lexicon, text in blocks)
            table[:-1, 3:] = np.c_[last.earlier, own + sum(before), last.continuation * sum(before)]
        return table

    def message(self, index: int) -> ScoredMessage:
        turns, is_first = self.turns, self.current is None and not index
        question = turns[index - 1].text if index and not turns[index - 1].by_user else ""
        read = self.model.read(turns[index], None if is_first else question)
        return self.model.with_encoder(read)

    def after(self, index: int, influence: float = 1.0, depth: int = 0) -> TurnState:
        """`influence` is how far this turn can move the answer to the last one."""
        model, message = self.model, self.message(index)
        if self.current is None and not index:
            return TurnState(model.of_message(message, self.context))
        if not message.views:  # A client wrote the whole turn.
            return TurnState(self.before(index, influence, depth))
        estimate = model.confidence.of_message(message)
        own = model.prediction(message, estimate, self.context)
        continuation = model.confidence.continuation(message, estimate)
        runners_up = float(own.probabilities.sum() - own.probabilities.max())
        influence *= continuation + (1 - continuation) * runners_up
        earlier = Prediction(0 * own.probabilities, "", "conversation")
        if influence >= _NEGLIGIBLE:
            earlier = self.before(index, influence, depth)
        mixed = (1 - continuation) * own.probabilities + continuation * earlier.probabilities
        if continuation > 0.5:
            ask = earlier.ask if message.tagged.no_ask > 0.5 else own.ask
            own = Prediction(mixed, ask, "conversation", own.pieces)
        prediction = self._with_those_in_a_row(replace(own, probabilities=mixed), index, depth)
        return TurnState(prediction, earlier.probabilities, continuation)

    def before(self, index: int, influence: float = 1.0, depth: int = 0) -> Prediction:
        """Predict who had the conversation before the turn at `index`."""
        model, turns = self.model, self.turns
        nobody = np.zeros(len(model.head.centroids))
        found = Prediction(nobody if self.current is None else self.current, "", "conversation")
        if self.current is not None or depth == MAX_LOOK_BACK:
            return found
        last_user = next((one for one in reversed(range(index)) if turns[one].by_user), None)
        if last_user is not None:
            found = self.after(last_user, influence, depth + 1).prediction
        probabilities = found.probabilities
        unexplained = 1 - float(probabilities.sum())
        if unexplained > 0.5 and index and not turns[index - 1].by_user:
            # The user has named no subject, so "yes, do that" takes up the assistant's offer.
            for scores in model.read(Turn(turns[index - 1].text[-_OFFER_CHARACTERS:])).views[:1]:
                offered = model.confidence.of_text(model.encoded(scores)).probabilities
                probabilities = probabilities + unexplained * offered
        return Prediction(probabilities, found.ask, "conversation")

    def _with_those_in_a_row(self, apart: Prediction, index: int, depth: int) -> Prediction:
        """Messages with no answer between them are one request, as far as they agree on an agent.

        Where they do not, the last one has changed the subject.
        """
        joined = in_a_row(self.turns[: index + 1])
        if joined is self.turns[index] or (depth and self.turns[index + 1].by_user):
            return apart
        message = self.model.with_encoder(self.model.read(joined))
        together = self.model.of_message(message, self.context)
        share = float(together.probabilities.max())
        mixed = share * together.probabilities + (1 - share) * apart.probabilities
        return replace(together if share > 0.5 else apart, probabilities=mixed)
