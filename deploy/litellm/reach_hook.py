"""LiteLLM looks for a callback beside its configuration."""

from gateway_plugin.litellm_hook import hook

__all__ = ["hook"]
