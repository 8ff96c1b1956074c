"""Who may do what: task tokens, agent keys, tool grants, calls between agents and suspensions."""
