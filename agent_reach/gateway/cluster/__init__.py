"""Membership and calls between the replicas of a gateway."""
