"""The schema of a workflow, and the order of steps that follows from it."""

from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Self

import jsonpath_rfc9535 as jsonpath
from jsonpath_rfc9535.filter_expressions import Expression, IntegerLiteral
from jsonpath_rfc9535.parse import Parser
from jsonpath_rfc9535.segments import JSONPathChildSegment
from jsonpath_rfc9535.selectors import NameSelector
from jsonpath_rfc9535.tokens import TokenStream
from pydantic import BaseModel, ConfigDict, Field, model_validator

from agent_reach.protocol.envelope import Milliseconds, Name, validate
from agent_reach.protocol.errors import ReachError
from router_model.config.document import suggestion

_MAX_STEPS = 100
_MAX_PATH = 256


class _ExactParser(Parser):
    def parse_integer_literal(self, stream: TokenStream) -> Expression:
        """The library reads an integer through a float, which would round a long id."""
        token, literal = stream.current, super().parse_integer_literal(stream)
        is_plain = token.value.lstrip("-").isdigit()
        return IntegerLiteral(token, int(token.value)) if is_plain else literal


_PATHS = jsonpath.JSONPathEnvironment()
_PATHS.parser = _ExactParser(env=_PATHS)
# Their regular expressions can take exponential time, during which the gateway would stand still.
del _PATHS.function_extensions["match"], _PATHS.function_extensions["search"]


class StepDefinition(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    step_id: Annotated[str, Field(min_length=1, max_length=64)]
    capability: Name
    # A string that begins with "$" is a JSONPath, and any other value stands for itself.
    input_map: Annotated[dict[str, Any], Field(max_length=100)] = {}
    depends_on: list[str] = []
    timeout_ms: Milliseconds | None = None
    retry_limit: Annotated[int, Field(ge=0, le=20)] = 0
    stream: bool = False

    @cached_property
    def paths(self) -> dict[str, jsonpath.JSONPathQuery]:
        entries = self.input_map.items()
        return {k: self._compile(v) for k, v in entries if isinstance(v, str) and v.startswith("$")}

    @cached_property
    def reads(self) -> set[str]:
        """Returns the names of the steps and inputs that its paths begin with."""
        return {self._root(path) for path in self.paths.values()}

    def _compile(self, path: str) -> jsonpath.JSONPathQuery:
        if len(path) > _MAX_PATH:
            raise ValueError(f'step "{self.step_id}": a path may have {_MAX_PATH} characters.')
        try:
            return _PATHS.compile(path)
        except (jsonpath.JSONPathError, OverflowError) as error:
            raise ValueError(f'step "{self.step_id}": "{path}" is no JSONPath ({error}).') from None

    def _root(self, path: jsonpath.JSONPathQuery) -> str:
        first = path.segments[0] if path.segments else None
        if isinstance(first, JSONPathChildSegment) and len(first.selectors) == 1:
            (selector,) = first.selectors
            if isinstance(selector, NameSelector):
                return selector.name
        raise ValueError(f'step "{self.step_id}": begin each path with a name, as in $.ticket.')

    def input_from(self, known: dict[str, Any]) -> dict[str, Any]:
        """A path that can match several values gives a list."""
        found = dict(self.input_map)
        for name, path in self.paths.items():
            values = path.find(known).values()
            if path.singular_query() and not values:
                raise ReachError("INVALID_WORKFLOW", f"{self.input_map[name]} matches nothing.")
            found[name] = values[0] if path.singular_query() else values
        return found


class Definition(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Name
    description: str = ""
    version: int = 0  # each save raises it by one
    inputs: list[str] = []  # these keys of the initial data are declared, to catch misspelt steps
    steps: Annotated[list[StepDefinition], Field(min_length=1, max_length=_MAX_STEPS)]

    @classmethod
    def parse(cls, fields: Any) -> Self:
        return validate(cls, fields, "INVALID_WORKFLOW")

    @cached_property
    def needs(self) -> dict[str, list[str]]:
        """Maps each step to the steps that must finish before it."""
        ids = {step.step_id for step in self.steps}
        return {step.step_id: sorted(ids & {*step.reads, *step.depends_on}) for step in self.steps}

    @model_validator(mode="after")
    def _check_graph(self) -> Self:
        names = [*(step.step_id for step in self.steps), *set(self.inputs)]
        for step in self.steps:
            if names.count(step.step_id) > 1:
                raise ValueError(f'"{step.step_id}" names two steps, or a step and an input.')
            for name in sorted(set(step.depends_on) - self.needs.keys() | step.reads - set(names)):
                raise ValueError(
                    f'step "{step.step_id}": "{name}" is an unknown step, and not among "inputs". '
                    + suggestion(name, names)
                )
        try:
            TopologicalSorter(self.needs).prepare()
        except CycleError as error:
            raise ValueError(f"the steps form a cycle: {' > '.join(error.args[1])}.") from None
        return self
