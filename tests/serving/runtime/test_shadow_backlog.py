import weakref

from router_model import RouteRequest
from serving.runtime.shadow import Shadow


def test_the_backlog_does_not_keep_many_large_requests_in_memory(fixed_router):
    shadow, decision, held = Shadow(live=None, store=None), fixed_router.route("rain"), []
    for _ in range(20):
        shadow.offer(request := RouteRequest(text="rain"), decision, size=3 << 20)
        held.append(weakref.ref(request))
    del request
    assert sum(reference() is not None for reference in held) == 2
