"""The list of transports. A new one is a module of this folder and an entry here."""

from agent_reach.gateway.broker.connection_pool import ConnectionPool
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.transports.a2a import A2aTransport
from agent_reach.gateway.transports.base import Transport
from agent_reach.gateway.transports.health import UpstreamHealth
from agent_reach.gateway.transports.http import HttpTransport
from agent_reach.gateway.transports.json_client import JsonClient
from agent_reach.gateway.transports.openai import OpenAiTransport
from agent_reach.gateway.transports.websocket import WebSocketTransport


def create_transports(
    client: JsonClient,
    pool: ConnectionPool,
    store: StateStore,
    health: UpstreamHealth,
    own_url: str,
) -> list[Transport]:
    """The first transport that serves an agent gets its tasks."""
    upstream = client, store, health, pool.registry.suspensions, own_url
    configured = (kind(*upstream) for kind in (A2aTransport, OpenAiTransport, HttpTransport))
    return [WebSocketTransport(pool, store, client.objects), *configured]
