"""Which agents the model chooses among."""

from collections import Counter

from router_model.agents.capabilities import OUT_OF_SCOPE, Capability
from router_model.bundle.contents import Agent
from router_model.errors import InputError
from training.data.checks import MAX_AGENTS
from training.data.inputs import Material


def roster_of(material: Material) -> tuple[Agent, ...]:
    counts = Counter(row.agent for row in material.rows if row.agent != OUT_OF_SCOPE)
    files = {capability.name: capability for capability in material.capabilities}
    names = set(counts) | set(files)
    default = material.rules.default_agent
    if default in files and default not in counts and not files[default].examples:
        # "Takes everything else" describes no request. Such an agent gets what is refused.
        names.remove(default)
    if len(names) < 2:
        found = f'only "{min(names)}"' if names else "none"
        raise InputError(
            f"A router needs at least two agents, and the logs and capability files name {found}. "
            'Add rows with another "agent", or a capability file with --agents.'
        )
    if len(names) > MAX_AGENTS:
        raise InputError(f"There are {len(names):,} agents, and the limit is {MAX_AGENTS:,}.")
    described = (files.get(name, Capability(name)) for name in sorted(names))
    return tuple(Agent(c.name, c.description, counts[c.name], c.threshold) for c in described)
