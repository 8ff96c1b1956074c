"""A hook for LiteLLM's proxy. `deploy/litellm/config.yaml` shows its use."""

import os
from typing import Any
from urllib.parse import quote

from litellm.integrations.custom_logger import CustomLogger
from litellm.proxy import proxy_server
from litellm.proxy.utils import check_and_merge_model_level_guardrails

from gateway_plugin.backend import RoutingBackend
from gateway_plugin.remote import SoftLimit
from router_model import RequestError, RouteRequest

_OWN_FIELDS = ("agents", "exclude", "current_agent", "incumbent")


class RouterHook(CustomLogger):  # type: ignore[misc]
    """Sends a request for the model `auto` to the model that is named like the chosen agent."""

    def __init__(self) -> None:
        super().__init__()
        self._routed_model = os.environ.get("REACH_LITELLM_MODEL", "auto")
        self._prefix = os.environ.get("REACH_LITELLM_PREFIX", "")
        timeout_ms = os.environ.get("REACH_TIMEOUT_MS")
        self._backend = RoutingBackend(
            os.environ.get("REACH_ROUTER", "http://127.0.0.1:8080"),
            rules=os.environ.get("REACH_RULES") or None,
            timeout_ms=float(timeout_ms) if timeout_ms else SoftLimit(1000),
            api_key=os.environ.get("REACH_API_KEY"),
        )

    async def async_pre_call_hook(
        self, user_api_key_dict: Any, cache: Any, data: dict[str, Any], call_type: str
    ) -> dict[str, Any]:
        if data.get("model") != self._routed_model:
            return data
        # `metadata` is left out, since LiteLLM has put the caller's headers and key into it.
        body: dict[str, Any] = {
            key: data[key]
            for key in ("model", "messages", "input", "prompt", "user")
            if key in data
        }
        # LiteLLM would pass these on, to a provider that refuses what it does not know.
        body |= {key: data.pop(key) for key in _OWN_FIELDS if key in data}
        try:
            request = RouteRequest.parse(body)
            for owner in ("team_metadata", "metadata"):
                lists = getattr(user_api_key_dict, owner, None) or {}
                request = request.narrowed(lists.get("reach_agents"), lists.get("reach_exclude"))
            decision = await self._backend.aroute(request)
        except RequestError:
            return data
        # LiteLLM puts the name into a header, and fails on any but Latin-1.
        model = self._prefix + quote(decision.agent or "", safe="")
        router, team_id = proxy_server.llm_router, user_api_key_dict.team_id
        # Later releases of LiteLLM have moved the list of names.
        names = router.registry().names if hasattr(router, "registry") else router.get_model_names
        # Otherwise the model `auto` itself answers. A prefixed name, as of A2A, is in no such list.
        if not (decision.agent and (self._prefix or model in names(team_id=team_id))):
            return data
        data["model"] = model
        # LiteLLM has looked up the guardrails of `auto`, and would skip those of this model.
        guarded: dict[str, Any] = check_and_merge_model_level_guardrails(data, router, False)
        return guarded


hook = RouterHook()
