"""Who a conversation's last turn belongs to, worked out from the messages alone."""

from collections.abc import Callable, Sequence

from router_model.model.arrays import Floats
from router_model.model.calibration import Calibration, Evidence
from router_model.schema.request import Turn

MAX_LOOK_BACK = 16  # user turns

_NEGLIGIBLE = 0.02  # of the answer; turns that could move it less than this are not read
_UNEXPLAINED = 0.5


def chances_after(
    turns: Sequence[Turn], read: Callable[[str], Evidence], calibration: Calibration
) -> Floats:
    """Each agent's chance. A follow-up inherits from the turns before it, and a new subject not."""

    def after_user_turn(at: int, influence: float, depth: int) -> Floats:
        evidence = read(turns[at].text)
        own = calibration.chances(evidence)
        if at == 0 or depth == MAX_LOOK_BACK:
            return own
        follows = calibration.follows(evidence)
        influence *= follows + (1 - follows) * float(own.sum() - own.max())
        if influence < _NEGLIGIBLE:
            return own
        earlier = before(at, influence, depth + 1)
        favoured = own * (1 + calibration.loyalty * earlier)
        favoured *= own.sum() / max(float(favoured.sum()), 1e-12)
        return (1 - follows) * favoured + follows * earlier

    def before(at: int, influence: float, depth: int) -> Floats:
        last_user = next((i for i in reversed(range(at)) if turns[i].by_user), None)
        if last_user is None:
            return calibration.chances(read(turns[at - 1].text))
        chances = after_user_turn(last_user, influence, depth)
        unexplained = 1 - float(chances.sum())
        if last_user < at - 1 and unexplained > _UNEXPLAINED:
            # The user has named no subject, so "yes, do that" takes up the assistant's offer.
            return chances + unexplained * calibration.chances(read(turns[at - 1].text))
        return chances

    return after_user_turn(len(turns) - 1, 1.0, 0)
