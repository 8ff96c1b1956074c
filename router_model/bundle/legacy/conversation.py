"""Who a conversation's last turn belongs to, worked out from the messages alone."""

from collections.abc import Callable, Sequence

from router_model.bundle.legacy.calibration import Calibration, TextScores
from router_model.model.arrays import Floats
from router_model.schema.request import Turn

MAX_LOOK_BACK = 16  # user turns

_NEGLIGIBLE = 0.02  # of the answer; turns that could move it less than this are not read
_UNEXPLAINED = 0.5


def conversation_probabilities(
    turns: Sequence[Turn], score: Callable[[str], TextScores], calibration: Calibration
) -> Floats:
    """Return each agent's probability. Only a follow-up inherits from the turns before it."""

    def after_user_turn(index: int, influence: float, depth: int) -> Floats:
        scores = score(turns[index].text)
        own = calibration.probabilities(scores)
        if index == 0 or depth == MAX_LOOK_BACK:
            return own
        follow_up = calibration.follow_up_probability(scores)
        influence *= follow_up + (1 - follow_up) * float(own.sum() - own.max())
        if influence < _NEGLIGIBLE:
            return own
        earlier = before(index, influence, depth + 1)
        favoured = own * (1 + calibration.stickiness * earlier)
        favoured *= own.sum() / max(float(favoured.sum()), 1e-12)
        return (1 - follow_up) * favoured + follow_up * earlier

    def before(index: int, influence: float, depth: int) -> Floats:
        last_user = next((i for i in reversed(range(index)) if turns[i].by_user), None)
        offer = turns[index - 1].text
        if last_user is None:
            return calibration.probabilities(score(offer))
        probabilities = after_user_turn(last_user, influence, depth)
        unexplained = 1 - float(probabilities.sum())
        if last_user < index - 1 and unexplained > _UNEXPLAINED:
            # The user has named no subject, so "yes, do that" takes up the assistant's offer.
            return probabilities + unexplained * calibration.probabilities(score(offer))
        return probabilities

    return after_user_turn(len(turns) - 1, 1.0, 0)
