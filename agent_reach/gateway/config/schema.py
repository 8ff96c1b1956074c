"""The schema of a gateway's configuration."""

import hashlib
import os
import re
from difflib import get_close_matches
from itertools import chain
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from yarl import URL

from agent_reach.protocol.envelope import Milliseconds, Mode, Strategy
from server_platform.limits import MAX_BUFFERED_BYTES


def _address(text: str) -> str:
    if not (URL(text).scheme in ("http", "https") and URL(text).host):
        raise ValueError("expected an address such as http://127.0.0.1:8001/run")
    return text


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _named(keys: Any) -> Any:
    """A key with no name is known by its hash, which stays the same when the list is edited."""
    if isinstance(keys, dict):
        return keys
    if not all(key and isinstance(key, str) for key in as_list(keys)):
        raise ValueError("expected keys as text, in a list or each under its holder's name")
    return {f"key-{hashlib.sha256(key.encode()).hexdigest()[:10]}": key for key in as_list(keys)}


def _from_environment(key: str) -> str:
    """A variable that is not set stays as it is, since a command may not need that key."""
    return _VARIABLE.sub(lambda name: os.environ.get(name[1], "").strip() or name[0], key)


_VARIABLE = re.compile(r"\$\{([^}]*)\}")

Address = Annotated[str, AfterValidator(_address)]
Key = Annotated[str, Field(min_length=1), AfterValidator(_from_environment)]
Texts = Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(as_list)]
NamedKeys = Annotated[dict[str, Key], BeforeValidator(_named)]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Instance(Section):
    url: Address
    weight: Weight = 1
    cohort: str | None = None


class ToolUse(Section):
    """An agent's permission to use one tool."""

    model_config = ConfigDict(extra="ignore")

    name: str
    scope: str | None = None
    require_approval: bool = False

    @model_validator(mode="before")
    @classmethod
    def _reject_misspelt_keys(cls, value: Any) -> Any:
        """Unknown keys may describe the tool, but a misspelt known key would drop a safeguard."""
        for key in value.keys() - cls.model_fields.keys() if isinstance(value, dict) else ():
            if matches := get_close_matches(key, list(cls.model_fields), n=1, cutoff=0.7):
                raise ValueError(f'unknown key "{key}". Did you mean "{matches[0]}"?')
        return {"name": value} if isinstance(value, str) else value


class Breaker(Section):
    failures: Annotated[int, Field(ge=1)] = 5  # consecutive failures
    open_ms: Milliseconds = 10_000


class AgentConfig(Section):
    endpoint: Address | None = None
    endpoints: list[Instance] = []
    card: str | None = None  # an A2A agent's card, as an address or a file
    protocol: Literal["reach", "openai"] = "reach"  # what the endpoints speak
    model: str | None = None
    api_key: Annotated[str, AfterValidator(_from_environment)] | None = None
    api_key_env: str | None = None
    breaker: Breaker | None = None
    balance: Literal["random", "hash"] = "random"
    match_rules: Any = None
    priority: int = 0
    weight: Weight = 1
    mode: Mode = "sync"
    timeout_ms: Milliseconds | None = None
    may_call: Texts | None = None
    tools: list[ToolUse] = []

    @model_validator(mode="after")
    def _check_endpoints(self) -> Self:
        if sum(map(bool, (self.endpoint, self.endpoints, self.card))) != 1:
            raise ValueError("give one of endpoint, endpoints and card")
        if self.endpoints and not any(instance.weight for instance in self.endpoints):
            raise ValueError("give at least one endpoint a weight above 0")
        return self

    @model_validator(mode="after")
    def _check_openai(self) -> Self:
        if self.protocol == "openai" and self.card:
            raise ValueError("an agent with a card speaks A2A, so leave out protocol")
        if self.protocol != "openai" and (self.model or self.api_key or self.api_key_env):
            raise ValueError('model, api_key and api_key_env need "protocol: openai"')
        if self.api_key and self.api_key_env:
            raise ValueError("give api_key or api_key_env, and not both")
        if self.key and not (self.key.isascii() and self.key.isprintable()):
            raise ValueError("the key has a character that a header cannot carry")
        return self

    @property
    def key(self) -> str:
        return (self.api_key or os.environ.get(self.api_key_env or "", "")).strip()

    @property
    def instances(self) -> list[Instance]:
        return self.endpoints or [Instance.model_construct(url=self.endpoint or self.card or "")]


class Tool(Section):
    endpoint: Address


class Merge(Section):
    order: Texts = []  # these agents' parts come first, and the rest keep the request's order
    conflicts: Literal["list", "first", "last"] = "list"
    template: str = "{summary}"
    failure_template: str = "Not answered: {text}"


class Config(Section):
    agents: dict[str, AgentConfig] = {}
    router: str | None = None
    router_key: Annotated[str, AfterValidator(_from_environment)] | None = None
    router_timeout_ms: Milliseconds = 5000  # the service may ask a language model
    rules: str | None = None
    default_agent: str | None = None
    split: bool = True
    merge: Merge = Merge()
    cohorts: dict[str, Texts] = {}
    capabilities: str | None = None
    tools: dict[str, Tool] = {}
    api_keys: NamedKeys = {}
    admin_keys: NamedKeys = {}
    # These keys are listed by the pattern of ids that they may register.
    agent_keys: dict[str, Annotated[list[Key], BeforeValidator(as_list)]] = {}
    callback_hosts: Texts = []
    public_url: Address | None = None
    timeout_ms: Milliseconds = 30_000
    async_timeout_ms: Milliseconds = 3_600_000
    max_body_bytes: Annotated[int, Field(ge=1)] = 8 << 20
    max_inline_bytes: Annotated[int, Field(ge=1024)] = 1 << 20
    max_output_bytes: Annotated[int, Field(ge=1)] = 4 << 30
    max_tasks: Annotated[int, Field(ge=1)] = 10_000
    max_queued: Annotated[int, Field(ge=0)] = 1000
    max_connections: Annotated[int, Field(ge=1)] = 10_000
    strategy: Strategy = "affinity"
    breaker: Breaker = Breaker()
    heartbeat_ms: Annotated[float, Field(ge=50, le=600_000)] = 5000
    retention_days: Annotated[float, Field(gt=0, le=36_500)] = 7
    # These four settings are read only at the start.
    max_buffered_bytes: Annotated[int, Field(ge=1)] = MAX_BUFFERED_BYTES
    state: str = "gateway.db"
    objects: str = "objects"
    otlp_endpoint: Address | None = None

    @property
    def has_keys(self) -> bool:
        return bool(self.api_keys or self.admin_keys)

    def unset_variables(self) -> list[str]:
        keys = [*self.api_keys.values(), *self.admin_keys.values(), self.router_key or ""]
        keys += chain(*self.agent_keys.values(), (agent.key for agent in self.agents.values()))
        named = [agent.api_key_env for agent in self.agents.values() if not agent.key]
        return [*_VARIABLE.findall(" ".join(keys)), *filter(None, named)]

    def breaker_of(self, agent: str) -> Breaker | None:
        """Of the configured agents, only chat endpoints have a breaker unless one is given."""
        listed = self.agents[agent]
        return listed.breaker or (self.breaker if listed.protocol == "openai" else None)
