"""The Agent-Reach gateway, with real processes all round."""
