"""Commands of the Agent-Reach gateway."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from router_cli.parameters import Json, NoAuth
from router_cli.terminal import print_json, print_table

_DEFAULT_CONFIG = Path("gateway.yaml")
_Config = Annotated[
    Path | None, Option(envvar="REACH_GATEWAY_CONFIG", help="Default: gateway.yaml, if it exists.")
]


def gateway(
    config: _Config = None,
    host: Annotated[str, Option(envvar="REACH_BROKER_HOST")] = "127.0.0.1",
    port: Annotated[int, Option(envvar="REACH_BROKER_PORT", min=1, max=65535)] = 9001,
    admin: Annotated[bool, Option(envvar="REACH_ADMIN_ENABLED", help="Serve the console.")] = True,
    admin_port: Annotated[
        int | None,
        Option(envvar="REACH_ADMIN_PORT", min=1, max=65535, help="Default: the next port."),
    ] = None,
    no_auth: NoAuth = False,
) -> None:
    """Deliver tasks to agents, over HTTP and WebSocket."""
    from agent_reach.gateway.server import run_gateway

    run_gateway(
        _config_path(config), host, port, no_auth=no_auth, admin=admin, admin_port=admin_port
    )


def _config_path(config: Path | None) -> Path | None:
    return config or (_DEFAULT_CONFIG if _DEFAULT_CONFIG.exists() else None)


def trace(
    trace_id: Annotated[str, Argument(help="The `trace_id` of a gateway's answer.")],
    config: _Config = None,
    as_json: Json = False,
) -> None:
    """Print a trace as a timeline, with the reason for the routing."""
    from agent_reach.gateway.config.loader import load_config
    from agent_reach.gateway.telemetry.tracing import stored_timeline

    spans = stored_timeline(load_config(_config_path(config)), trace_id)
    if as_json:
        print_json({"spans": spans})
    else:
        print_table(("start ms", "took ms", "step", "outcome", ""), map(_timeline_row, spans))


def _timeline_row(span: dict[str, Any]) -> tuple[str, ...]:
    attributes = (
        f"{name}={value:.2f}" if isinstance(value, float) else f"{name}={value}"
        for name, value in span["attributes"].items()
    )
    times = (f"{span[name]:.1f}" for name in ("start_ms", "duration_ms"))
    return (
        *times,
        "  " * span["depth"] + span["name"],
        span["error"] or "ok",
        " ".join(attributes),
    )
