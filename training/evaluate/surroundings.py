"""What becomes of requests that are routed right when bare, inside each kind of surrounding."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from router_model import Router
from training.augment.composer import Composer
from training.augment.surroundings import turns_of_kind
from training.data.rows import Row
from training.evaluate.outcomes import Outcome

_ROWS = 40  # for each kind
_SHOWN_AS = {
    "tags_beside": "beside a client's tags",
    "tag_around": "inside a client's tag",
    "passages_beside": "beside retrieved passages",
    "mail_trail": "above a mail's signature and trail",
    "forwarded": "forwarded or quoted",
    "paste_beside": "beside a paste",
    "reference_beside": "with a link, a file or a mention",
    "small_talk_around": "amid small talk",
    "retraction_before": "beside a request that is withdrawn",
    "answer": "followed by the answer to a question",
    "follow_up": "followed by a follow-up",
    "client_note": "followed by a client's note",
    "new_subject": "as a new subject in a conversation",
}


@dataclass(frozen=True)
class KindResult:
    kind: str
    rows: int
    right: int
    wrong: int  # sent to another agent by the model. The rest are left to the rules.


def by_surrounding(outcomes: Sequence[Outcome]) -> list[KindResult]:
    rng = random.Random(0)
    bare = [one for one in outcomes if one.right and one.routed and len(one.row.turns) == 1]
    composer = Composer([outcome.row.text for outcome in bare], "held_out", rng)
    results = []
    for kind, name in _SHOWN_AS.items() if bare else ():
        hits = []
        for outcome in rng.sample(bare, min(len(bare), _ROWS)):
            row = outcome.row
            surrounded = Row(
                turns_of_kind(kind, row.text, composer), row.agent, context=row.context
            )
            decision = Router(outcome.bundle).route(surrounded.request())
            hits.append(decision.agent in outcome.accepted if decision.source == "model" else None)
        results.append(KindResult(name, len(hits), hits.count(True), hits.count(False)))
    return results
