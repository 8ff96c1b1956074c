"""Alerts for an operator."""

from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.tables import ALERTS, value_row


def alert(store: StateStore, kind: str, subject: str = "") -> None:
    """Only the latest alert of each kind and subject is stored, so a storm stays one row."""
    store.put_later(ALERTS, value_row(f"{kind} {subject}", {"kind": kind, "subject": subject}))
