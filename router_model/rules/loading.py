"""The schema of a rules file, and how it becomes a `RuleSet`."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, get_args

from pydantic import AfterValidator, BaseModel, Field, ValidationInfo, model_validator
from pydantic_core import PydanticCustomError

from router_model.agents.capabilities import unreserved
from router_model.config.document import Node, read_documents, suggestion
from router_model.config.validation import ONE_OR_MANY, Name, expecting, validate
from router_model.errors import InputError
from router_model.rules.conditions import ASK, REASON, TESTS, Condition, Facts, field_test
from router_model.rules.policy import Rule, RuleSet
from router_model.schema.decision import Reason
from router_model.text.normalisation import is_blank

_REASONS = [reason for reason in get_args(Reason) if reason != "pinned"]
_MESSAGES = {
    "missing": 'this rule has no "{key}". Every rule needs an agent and a match.',
    "too_short": "this list is empty. Add a test, such as {{field: $ask, word: invoice}}.",
}


def _compiled(values: list[str], info: ValidationInfo) -> Condition:
    test = str(info.field_name)
    if not info.data.get("field"):
        raise ValueError(
            f'"{test}" needs a field. Add "field: $ask", "field: text", or a path into the context.'
        )
    if not values or any(map(is_blank, values)):
        raise ValueError(f'"{test}" has no value. Give it one, or a list.')
    if info.data["field"] == REASON:
        for value in values:
            matches = field_test(REASON, test, [value])
            if not any(matches(Facts("", {}, reason=reason)) for reason in _REASONS):
                raise ValueError(f'"{value}" matches no reason. {suggestion(value, _REASONS)}')
    return field_test(info.data["field"], test, values)


_Agent = Annotated[Name, AfterValidator(unreserved)]
_Test = Annotated[list[str], ONE_OR_MANY, AfterValidator(_compiled)]
_Lines = Annotated[list["_Line"], Field(min_length=1), ONE_OR_MANY]


class _Entry(BaseModel):
    key_kind: ClassVar[str] = "key"

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                context = {"kind": cls.key_kind, "hint": suggestion(key, known), "key": key}
                raise PydanticCustomError("unknown_key", 'unknown {kind} "{key}". {hint}', context)
        return given


class _Line(_Entry):
    """One line of a rule's `match`. All that it holds must be true."""

    key_kind = "test"

    field: Name | None = None
    equals: _Test | None = None
    contains: _Test | None = None
    word: _Test | None = None
    regex: _Test | None = None
    any: _Lines | None = None
    all: _Lines | None = None
    not_: _Lines | None = Field(None, alias="not")

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if self.model_fields_set.isdisjoint(TESTS) and (self.field or not self.model_fields_set):
            raise ValueError("this line tests nothing. Add equals, contains, word or regex.")
        return self

    def holds(self, facts: Facts) -> bool:
        tests: list[Any] = [self.equals, self.contains, self.word, self.regex]  # now compiled
        return (
            all(test(facts) for test in tests if test)
            and all(line.holds(facts) for line in self.all or ())
            and (not self.any or any(line.holds(facts) for line in self.any))
            and not (self.not_ and all(line.holds(facts) for line in self.not_))
        )


class _Rule(_Entry):
    name: Name = ""
    agent: _Agent
    match: _Lines
    priority: Annotated[int, expecting("a whole number")] = 0
    pinned: Annotated[bool, expecting("true or false")] = False


class _File(_Entry):
    default_agent: _Agent | None = None
    rules: Annotated[list[_Rule], ONE_OR_MANY] = []


def load_rules(path: str | Path) -> RuleSet:
    documents = read_documents(Path(path))
    if len(documents) > 1:
        raise documents[1].error('a second document starts here. Remove the "---" line above.')
    return parse_rules(documents[0]) if documents else RuleSet()


def reload_rules(path: Path) -> RuleSet:
    """Read rules that replace those in service. An empty file is then a failed save."""
    if not (rules := load_rules(path)).source:
        raise InputError(f'{path}: the file is empty. To have no rules, write "rules: []".')
    return rules


def parse_rules(root: Node) -> RuleSet:
    root.fields("a rules file")
    file, rules, warnings = validate(_File, root, _MESSAGES), {}, []
    for index, rule in enumerate(file.rules):
        entry = root.descendant(["rules", index])
        if (name := rule.name or f"rule-{index + 1}") in rules:
            raise entry.error(f'two rules are named "{name}". Rename one.')
        matches = _Line.model_construct(all=rule.match).holds
        only_reason = (fields := _fields(rule.match)) == {REASON}
        doubts = filter(None, map(_doubt_about, sorted(fields)))
        warnings += [f'{entry.place}: in the rule "{name}", {doubt}' for doubt in doubts]
        rules[name] = Rule(name, rule.agent, matches, rule.priority, rule.pinned, only_reason)
    ranked = sorted(rules.values(), key=lambda rule: -rule.priority)
    return RuleSet(tuple(ranked), file.default_agent, root.plain(), tuple(warnings))


def _doubt_about(field: str) -> str | None:
    """A context may have any key, so a field that looks mistaken is no error."""
    if field.startswith("context."):
        path = field.removeprefix("context.")
        return f'"{field}" is looked up inside the context, and may never match. Write "{path}".'
    if field not in ("text", ASK, REASON) and (field.startswith("$") or field.lower() == "text"):
        hint = suggestion(field, ["text", ASK, REASON])
        return f'"{field}" is read as a key of the context, and may never match. {hint}'
    return None


def condition_of(line: Node) -> Condition:
    """Read one line of a `match` that stands in another kind of file."""
    return validate(_Line, line, _MESSAGES).holds


def _fields(lines: list[_Line]) -> set[str]:
    nested = (inner for line in lines for inner in (line.any, line.all, line.not_) if inner)
    return {line.field for line in lines if line.field}.union(*map(_fields, nested))
