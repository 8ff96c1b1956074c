"""The bundle as users get it."""

from router_model import Router


def load(folder):
    return deciding(Router.load(folder))


def deciding(router):
    def decide(text):
        first = router.route(text).candidates[0]
        return first.agent, first.confidence

    return decide
