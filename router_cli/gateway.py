"""Commands of the Agent-Reach gateway."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from router_cli.parameters import Json, NoAuth
from router_cli.terminal import print_json, print_table

_Config = Annotated[
    Path, Option(envvar="REACH_GATEWAY_CONFIG", help="The gateway's configuration.")
]


def gateway(
    config: _Config = Path("gateway.yaml"),
    host: Annotated[str, Option(envvar="REACH_BROKER_HOST")] = "127.0.0.1",
    port: Annotated[int, Option(envvar="REACH_BROKER_PORT", min=1, max=65535)] = 9001,
    no_auth: NoAuth = False,
) -> None:
    """Deliver tasks to agents: POST /v1/agent/reach."""
    from agent_reach.gateway.server import run_gateway

    run_gateway(config, host, port, no_auth=no_auth)


def trace(
    trace_id: Annotated[str, Argument(help="The `trace_id` of a gateway's answer.")],
    config: _Config = Path("gateway.yaml"),
    as_json: Json = False,
) -> None:
    """Print a trace as a timeline, with the reason for the routing."""
    from agent_reach.gateway.config_file import load_setup
    from agent_reach.gateway.state import State
    from agent_reach.gateway.timeline import timeline
    from router_model import InputError

    state = load_setup(config).state_file
    if not (spans := timeline(State(state, create=False), trace_id)):
        raise InputError(f'{state}: holds no trace "{trace_id}". It may have expired.')
    if as_json:
        print_json({"spans": spans})
    else:
        print_table(("start ms", "took ms", "step", "outcome", ""), map(_line, spans))


def _line(span: dict[str, Any]) -> tuple[str, ...]:
    facts = (
        f"{k}={v:.2f}" if isinstance(v, float) else f"{k}={v}"
        for k, v in span["attributes"].items()
    )
    times = (f"{span[name]:.1f}" for name in ("start_ms", "duration_ms"))
    return (*times, "  " * span["depth"] + span["name"], span["error"] or "ok", " ".join(facts))
