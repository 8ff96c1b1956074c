"""A request inside each kind of surrounding, as the turns that a router would get."""

from benchmarks.tagger.composer import IN_A_MESSAGE, Composer
from router_model.schema.request import Turn
from training.augment.languages import language_of

# How often each kind is drawn.
KINDS = IN_A_MESSAGE | {"answer": 6.0, "new_subject": 5.0, "follow_up": 1.0, "client_note": 1.0}


def turns_of_kind(kind: str, request: str, composer: Composer) -> tuple[Turn, ...]:
    """Return turns that belong to the agent of `request`."""
    if kind in IN_A_MESSAGE:
        return (Turn(composer.surrounded(request, kind).text),)
    language = language_of(request)
    if kind == "new_subject":
        opening, turn = composer.other(language), composer.new_subject(request)
    else:
        later = {"answer": composer.answer, "follow_up": composer.follow_up}
        opening, turn = request, later.get(kind, composer.client_note)(language)
    question = [Turn(turn.question, by_user=False)] if turn.question else []
    return (Turn(opening), *question, Turn(turn.text))
