"""Who may do what: task tokens, agent keys, grants, approvals, calls and suspensions."""
