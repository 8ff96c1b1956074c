"""The router as a library: `Router.load(path).route("text")`."""

import os

# ONNX Runtime reads this when it is first imported. A user's own choice stands.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

from router_model.bundle.contents import Agent, Manifest
from router_model.errors import BundleError, InputError, RequestError, RouterError
from router_model.routing.router import Router
from router_model.rules.loading import load_rules
from router_model.rules.policy import RuleSet
from router_model.schema.decision import (
    Candidate,
    ContextEffect,
    Decision,
    Explanation,
    Neighbour,
    Part,
    RuleTrial,
    WordEffect,
)
from router_model.schema.message import Message
from router_model.schema.request import RouteRequest

__all__ = [
    "Agent",
    "BundleError",
    "Candidate",
    "ContextEffect",
    "Decision",
    "Explanation",
    "InputError",
    "Manifest",
    "Message",
    "Neighbour",
    "Part",
    "RequestError",
    "RouteRequest",
    "Router",
    "RouterError",
    "RuleSet",
    "RuleTrial",
    "WordEffect",
    "load_rules",
]
