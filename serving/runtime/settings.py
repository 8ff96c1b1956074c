"""The service's settings, from options and `REACH_*` environment variables."""

import json
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from router_model import InputError
from router_model.llm.client import MAX_TOKENS, Endpoint, endpoint_of
from server_platform.auth import is_loopback, named
from server_platform.limits import MAX_BUFFERED_BYTES

_Keys = Annotated[dict[str, str], NoDecode, Field(repr=False, default_factory=dict)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="REACH_", env_ignore_empty=True, frozen=True)

    model: Path
    host: str = "127.0.0.1"
    port: int = Field(8080, ge=0, le=65535)
    workers: int | None = Field(None, ge=1, le=256)
    rules: Path | None = None
    agents: Path | None = None  # capability files, watched like the rules
    threshold: float | None = Field(None, ge=0, le=1)
    store: Annotated[str | None, Field(repr=False)] = None  # a file, or a URL with a password
    scratch_store: Path | None = None  # with no store, where workers share added agents
    retention_days: float = Field(30, gt=0, le=36_500)
    mask: bool = False
    shadow: Path | None = None
    llm: Annotated[str | None, Field(repr=False)] = None  # its query may hold a key
    llm_model: str | None = None
    llm_key_env: Annotated[str | None, Field(repr=False)] = None
    llm_extra_body: str | None = None
    llm_max_tokens: int = Field(MAX_TOKENS, ge=1)
    llm_timeout_ms: float = Field(5000, gt=0, le=600_000)
    llm_concurrency: int = Field(16, ge=1, le=4096)
    llm_per_minute: int = Field(600, ge=1, le=1_000_000)
    trust_target: bool = False
    no_auth: bool = False
    api_keys: _Keys
    admin_keys: _Keys
    max_body_bytes: int = Field(8 << 20, ge=1)
    max_buffered_bytes: int = Field(MAX_BUFFERED_BYTES, ge=1)
    max_batch: int = Field(1000, ge=1)
    max_wait_ms: float = Field(500, gt=0, le=600_000)

    @field_validator("api_keys", "admin_keys", mode="before")
    @classmethod
    def _split_keys(cls, value: Any) -> Any:
        """Keys between commas, a JSON list of them, or a JSON object from names to keys."""
        if isinstance(value, str):
            is_json = value.lstrip().startswith(("[", "{"))
            value = json.loads(value) if is_json else value.replace(",", " ").split()
        if not all(isinstance(key, str) for key in value):
            raise ValueError("expected keys as text")
        return named(value)

    @classmethod
    def load(cls, **options: Any) -> Self:
        """An option that was given wins over the environment."""
        try:
            settings = cls(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            raise InputError(f"Setting {name} (REACH_{name.upper()}): {first['msg']}.") from None
        has_keys = settings.api_keys or settings.admin_keys
        if not (has_keys or settings.no_auth or is_loopback(settings.host)):
            raise InputError(
                f"Listening on {settings.host} would let anyone use the router. "
                "Set REACH_API_KEYS, or pass --no-auth if something else guards it."
            )
        if settings.shadow and not settings.store:
            raise InputError("--shadow keeps its findings in the store. Add --store FILE.")
        if settings.llm or settings.llm_model:
            settings.llm_endpoint()
            if (settings.workers or 1) > min(settings.llm_concurrency, settings.llm_per_minute):
                raise InputError(
                    "Each worker needs a share of --concurrency and of --llm-per-minute. "
                    "Raise them to --workers or more."
                )
        return settings

    def llm_endpoint(self) -> Endpoint:
        if not (self.llm and self.llm_model):
            raise InputError("Give both --llm and --llm-model: a URL, and the model's name there.")
        return endpoint_of(self.llm, self.llm_model, self.llm_key_env, self.llm_extra_body)

    def as_environment(self) -> dict[str, str]:
        """Worker processes read the same settings from these variables."""
        return {
            f"REACH_{name.upper()}": value if isinstance(value, str) else json.dumps(value)
            for name, value in self.model_dump(mode="json", exclude_none=True).items()
        }
