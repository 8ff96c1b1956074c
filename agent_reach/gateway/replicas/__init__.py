"""How replicas of the gateway find each other and work together."""
