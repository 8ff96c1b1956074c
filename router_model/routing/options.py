"""A reply to an assistant that has asked back, by number, by place or in words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from router_model.model.arrays import Floats
from router_model.model.confidence import Prediction
from router_model.model.model import Model
from router_model.schema.request import ContextValues, Turn
from router_model.text import choices
from router_model.text.normalisation import normalise, words

_MAX_REPLY = 200  # characters. A longer reply is a request of its own.
_MAX_OPTIONS = 100
_MAX_ITEMS = 20  # of a list without `options`, each of which may cost a run of the model
_CERTAIN = 0.99
_CONFIDENT = 0.5
_SAME_SUBJECT = 0.75  # A vague request and a menu's first line often lean to one agent too.
_PLAUSIBLE = 0.05
# The odds in favour of an agent because it was offered, and because the reply repeats its wording.
_OFFERED_ODDS = 5
_WORDING_ODDS = 50


@dataclass(frozen=True, kw_only=True)
class Pick(Prediction):
    """One of the request's `options`. The model need not know the agent."""

    agent: str
    confidence: float


@dataclass(frozen=True)
class ReplyReader:
    """Each method returns None if the reply is an ordinary turn of the conversation."""

    model: Model
    classes: Sequence[str]  # the agent of each of the model's probabilities
    turns: Sequence[Turn]
    current: Floats | None  # as `Model.predict` takes it
    context: ContextValues

    def read(self, options: Sequence[str]) -> Prediction | None:
        *earlier, last = self.turns
        offer = earlier[-1].text if earlier and not earlier[-1].by_user else ""
        if (
            not (offer or options)
            or len(last.text) > _MAX_REPLY
            or not words(last.text[:_MAX_REPLY])
        ):
            return None
        reply = choices.affirmed(last.text)
        if 0 < len(options) <= _MAX_OPTIONS:
            return self._among_agents(reply, options, choices.offer_in(offer, len(options)).items)
        return self._among_items(reply, choices.offer_in(offer))

    def _among_agents(
        self, reply: str, options: Sequence[str], items: Sequence[str]
    ) -> Prediction | None:
        own = self._alone(self.turns[-1].text)
        if (place := self._place(reply, len(options))) is not None:
            return self._pick(own, options[place], _CERTAIN)
        items = items if len(items) == len(options) else [""] * len(options)
        wordings = [f"{normalise(name)} {item}" for name, item in zip(options, items, strict=True)]
        shares = self._shares(reply, wordings, [self._is(name) * 1.0 for name in options])
        if shares.max() >= _CONFIDENT:
            return self._pick(own, options[int(shares.argmax())], min(_CERTAIN, shares.max()))
        return own if _is_confident(own) else None

    def _among_items(self, reply: str, offer: choices.Offer) -> Prediction | None:
        """With no `options`, the list may as well be of steps or of results."""
        items = offer.items
        if not 1 < len(items) <= _MAX_ITEMS or offer.asks_for_amount:
            return None
        place, overlaps = self._place(reply, len(items)), choices.overlaps(reply, items)
        if place is None and max(overlaps) == 1:
            place = overlaps.index(1)
        if place is None and not offer.asks_for_item:
            return None
        if place is None:
            if _is_confident(own := self._alone(self.turns[-1].text)):
                return own if self._may_move(own, offer) else None
            shares = self._shares(reply, items, [self._alone(one).probabilities for one in items])
            if shares[place := int(shares.argmax())] < _CONFIDENT:
                return None
        chosen = Prediction(self._alone(items[place]).probabilities, items[place], "option")
        return chosen if self._may_move(chosen, offer) else None

    def _shares(self, reply: str, wordings: Sequence[str], agents: Sequence[Floats]) -> Floats:
        """Return each option's probability of being meant. `agents` has its agents' weights."""
        likely = np.stack(agents) @ self._alone(reply).probabilities
        # The power makes a reply count for little if it also has words of its own.
        repeated = np.power(choices.overlaps(reply, wordings), 6)
        odds: Floats = _OFFERED_ODDS * likely + _WORDING_ODDS * repeated
        return odds / float(odds.sum() + max(0.0, 1 - likely.sum()))

    def _may_move(self, to: Prediction, offer: choices.Offer) -> bool:
        """A conversation with a subject leaves it only for a menu, and not for its own list."""
        earlier = self.current if self.current is not None and self.current.any() else None
        asked = [index for index, turn in enumerate(self.turns[:-1]) if turn.by_user]
        if earlier is None and asked:
            before = self.turns[: asked[-1] + 1]
            earlier = self.model.predict(before, None, self.context).probabilities
        if earlier is None or earlier.max() < _CONFIDENT:
            return True
        if not _is_confident(to):
            return False
        if offer.lead_in is None:
            return bool(earlier[to.probabilities.argmax()] >= _PLAUSIBLE)
        return offer.asks_for_item and not (
            offer.lead_in and self._alone(offer.lead_in).probabilities @ earlier >= _SAME_SUBJECT
        )

    def _place(self, reply: str, count: int) -> int | None:
        """A number among words with a subject, as in "a room for 2", picks nothing."""
        if (place := choices.place_in(reply, count)) is None:
            return None
        if not (others := choices.words_beside_place(reply)):
            return place
        is_brief = len("".join(others).encode()) <= 12
        return place if is_brief and not _is_confident(self._alone(reply)) else None

    def _pick(self, own: Prediction, agent: str, confidence: float) -> Pick:
        """The other agents share what is left, in the model's own order."""
        is_agent = self._is(agent)
        probabilities = np.where(
            is_agent, confidence / max(1, is_agent.sum()), (1 - confidence) * own.probabilities
        )
        ask = self.turns[-1].text.strip()
        return Pick(probabilities, ask, "option", agent=agent, confidence=float(confidence))

    def _alone(self, text: str) -> Prediction:
        return self.model.predict([Turn(text)], None, self.context)

    def _is(self, agent: str) -> NDArray[np.bool_]:
        return np.array([name == agent for name in self.classes])


def _is_confident(prediction: Prediction) -> bool:
    return bool(prediction.probabilities.max() >= _CONFIDENT)
