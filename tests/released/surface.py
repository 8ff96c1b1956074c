"""The public surface as a flat table: one entry for each thing that a user's program can name.

    python -m tests.released.surface > tests/released/surface.json

This takes a new snapshot. Do it for a release, and only while `test_surface.py` passes.
Nothing here names an internal module or class, so the code may move freely.
"""

import dataclasses
import inspect
import json
import pkgutil
import re
import runpy
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import httpx
import pydantic
import typer
from pydantic_settings import BaseSettings

from tests.support.processes import server, service
from tests.support.reach import envelope, write_config

LIBRARIES = ("router_model", "gateway_plugin", "agent_reach")
PACKAGES = (*LIBRARIES, "serving", "training", "router_cli")
BUNDLE = Path(__file__).parent / "format-3" / "bundle"

_PROTOCOLS = ("__call__", "__enter__", "__exit__", "__aenter__", "__aexit__", "__iter__")
_LIMITS = ("minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength")
# The gateway serves no OpenAPI document, so it is started with FastAPI's own switched on.
_WITH_OPENAPI = """
import fastapi, runpy
init = fastapi.FastAPI.__init__
fastapi.FastAPI.__init__ = lambda app, **kw: init(app, **kw | {"openapi_url": "/openapi.json"})
runpy.run_module("router_cli", run_name="__main__")
"""


def breaks(released, current):
    """What would stop a program that was written against `released`, as sentences."""
    found = []
    for name, before in released.items():
        if name not in current:
            found.append(f"{name} is gone")
            continue
        now = current[name]
        if now.get("required") and not before.get("required"):
            found.append(f"{name} is now required")
        found += [
            f"{name}: {trait} was {value!r}, and is {now.get(trait)!r}"
            for trait, value in before.items()
            if trait != "required" and not _still_holds(trait, value, now.get(trait))
        ]
    for name, now in current.items():
        if name not in released and now.get("required") and name.rpartition(" > ")[0] in released:
            found.append(f"{name} is new and required")
    return found


def _still_holds(trait, before, now):
    if trait in _LIMITS:
        return now is None or (now <= before if trait.startswith("min") else now >= before)
    return set(before) <= set(now or ()) if isinstance(before, list) else before == now


def _default(value):
    """An object's `repr` would name its class, so only plain defaults are kept."""
    return {"default": value} if isinstance(value, str | int | float) else {}


def python_names():
    for library in LIBRARIES:
        module = import_module(library)
        for name in module.__all__:
            yield from described(f"{library}.{name}", getattr(module, name))
    hook = _litellm_hook()
    yield from described("gateway_plugin.litellm_hook.RouterHook", hook.RouterHook)
    yield "gateway_plugin.litellm_hook.hook", {"class": type(hook.hook).__name__}


def _litellm_hook():
    """LiteLLM is installed only by `make test-gateways`, and only its names are needed here."""
    stand_in = SimpleNamespace(
        CustomLogger=object, proxy_server=None, check_and_merge_model_level_guardrails=None
    )
    modules = (
        "litellm",
        "litellm.proxy",
        "litellm.proxy.utils",
        "litellm.integrations.custom_logger",
    )
    with patch.dict(sys.modules, dict.fromkeys(modules, stand_in)):
        return import_module("gateway_plugin.litellm_hook")


def described(name, thing):
    """The entries of a function or a class."""
    if not inspect.isclass(thing):
        yield name, {"async": inspect.iscoroutinefunction(thing)}
        yield from _parameters(name, thing)
        return
    own = [base for base in thing.__mro__ if base.__module__.split(".")[0] in PACKAGES]
    public = {name for library in LIBRARIES for name in import_module(library).__all__}
    bases = [base for base in thing.__mro__[1:] if base not in own or base.__name__ in public]
    yield name, {"bases": [base.__name__ for base in bases]}
    if issubclass(thing, pydantic.BaseModel) or inspect.isfunction(thing.__init__):
        yield from _parameters(name, thing)
    for member in sorted(_members(thing, own)):
        value = getattr(thing, member, None)
        if inspect.isfunction(value) or inspect.ismethod(value):
            yield from described(f"{name}.{member}", value)
        else:
            yield f"{name}.{member}", {}


def _members(kind, own_classes):
    names = {name for base in own_classes for name in vars(base)}
    for base in own_classes:
        if not dataclasses.is_dataclass(base) and "__init__" in vars(base):
            assigned = r"\bself\.(\w+)(?=[^(\n]* = )"
            names |= set(re.findall(assigned, inspect.getsource(base.__init__)))
    if dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    if issubclass(kind, pydantic.BaseModel):
        names = names - set(dir(pydantic.BaseModel)) | set(kind.model_fields)
    return {name for name in names if not name.startswith("_") or name in _PROTOCOLS}


def _parameters(name, function):
    given = [
        item for item in inspect.signature(function).parameters.values() if item.name != "self"
    ]
    for position, parameter in enumerate(given):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"{name} > {parameter.kind.description}", {}
            continue
        traits = {"required": parameter.default is parameter.empty} | _default(parameter.default)
        if parameter.kind != parameter.KEYWORD_ONLY:
            traits["position"] = position
        yield f"{name} > {parameter.name}", traits


def commands():
    with patch.object(typer.Typer, "__call__", autospec=True) as called, patch("sys.stdout"):
        runpy.run_module("router_cli", run_name="__main__")
    yield from _command("reach-router", typer.main.get_command(called.call_args.args[0]))


def _command(name, command):
    yield name, {}
    arguments = [item for item in command.params if item.param_type_name == "argument"]
    for parameter in command.params:
        traits = {"required": parameter.required} | _default(parameter.default)
        if parameter.multiple or parameter.nargs == -1:
            traits["repeats"] = True
        if parameter.envvar:
            traits["variable"] = parameter.envvar
        if parameter in arguments:
            yield f"{name} > argument {arguments.index(parameter) + 1}", traits
            continue
        for flag in (*parameter.opts, *parameter.secondary_opts):
            yield f"{name} > {flag}", traits | {"takes a value": not parameter.is_flag}
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {word}", subcommand)


def variables():
    """Those that the source names in full, and the fields of the service's settings."""
    for package in map(import_module, PACKAGES):
        for file in Path(package.__file__).parent.rglob("*.py"):
            for name in re.findall(r'"(REACH_[A-Z_]+)"', file.read_text(encoding="utf-8")):
                yield f"${name}", {}
    for module in pkgutil.walk_packages(import_module("serving").__path__, "serving."):
        import_module(module.name)
    for settings in BaseSettings.__subclasses__():
        if settings.model_config["env_prefix"] == "REACH_":
            for name, field in settings.model_fields.items():
                traits = {"required": field.is_required()} | _default(field.default)
                yield f"settings > REACH_{name.upper()}", traits
    yield "settings", {}


def servers():
    with service(BUNDLE) as started:
        httpx.post(f"{started.url}/route", json={"text": "rain"}).raise_for_status()
        yield from _served("service", started.url)
    with tempfile.TemporaryDirectory() as folder:
        config = write_config(Path(folder), {"router": str(BUNDLE)})
        program = [sys.executable, "-P", "-c", _WITH_OPENAPI]
        with server("gateway", "--config", config, program=program) as started:
            httpx.post(f"{started.url}/v1/agent/reach", json=envelope())
            yield from _served("gateway", started.url)


def _served(name, url):
    yield from operations(name, httpx.get(f"{url}/openapi.json").raise_for_status().json())
    metrics = httpx.get(f"{url}/metrics").raise_for_status().text
    for metric, kind in re.findall(r"^# TYPE (reach_\w+) (\w+)", metrics, re.MULTILINE):
        if not metric.endswith("_created"):  # which prometheus_client adds by itself
            yield f"{name} metric {metric}", {"kind": kind}


def operations(name, document):
    """The entries of an OpenAPI document."""
    schemas = document.get("components", {}).get("schemas", {})
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route = f"{name} {method.upper()} {re.sub(r'{[^}]*}', '{}', path)}"
            yield route, {"statuses": sorted(operation["responses"])}
            for parameter in operation.get("parameters", ()):
                if parameter["in"] != "path":
                    place = f"{route} > {parameter['in']} {parameter['name']}"
                    needed = {"required": parameter.get("required", False)}
                    yield from _schema(place, parameter["schema"], schemas, needed)
            if body := operation.get("requestBody"):
                for content in body["content"].values():
                    needed = {"required": body.get("required", False)}
                    yield from _schema(f"{route} > body", content["schema"], schemas, needed)
            for status, response in operation["responses"].items():
                if status.startswith("2"):
                    for content in response.get("content", {}).values():
                        yield from _schema(f"{route} > {status}", content["schema"], schemas, {})


def _schema(name, schema, schemas, traits):
    """A request's field may stop being required. An answer's field may not stop being sent."""
    forms = list(_forms(schema, schemas))
    for form in forms:
        traits = traits | {limit: form[limit] for limit in _LIMITS if limit in form}
        traits |= _default(form.get("default"))
    types = sorted({form["type"] for form in forms if "type" in form})
    values = sorted({value for form in forms for value in form.get("enum", ())})
    yield (
        name,
        traits | {key: found for key, found in (("types", types), ("enum", values)) if found},
    )
    for form in forms:
        if "items" in form:
            yield from _schema(f"{name} > []", form["items"], schemas, {})
        for field, inner in form.get("properties", {}).items():
            needed = field in form.get("required", ())
            if re.search(r" > 2\d\d", name):
                presence = {"always sent": True} if needed else {}
            else:
                presence = {"required": needed}
            yield from _schema(f"{name} > {field}", inner, schemas, presence)


def _forms(schema, schemas):
    if "$ref" in schema:
        schema = schemas[schema["$ref"].rpartition("/")[2]]
    yield schema
    if "type" not in schema:
        for choice in schema.get("anyOf", ()):
            yield from _forms(choice, schemas)


PARTS = {part.__name__: part for part in (python_names, commands, variables, servers)}

if __name__ == "__main__":
    tables = []
    for title, part in PARTS.items():
        lines = (
            f"  {json.dumps(name)}: {json.dumps(it)}" for name, it in sorted(dict(part()).items())
        )
        tables.append(f' "{title}": {{\n' + ",\n".join(lines) + "\n }")
    print("{\n" + ",\n".join(tables) + "\n}")
