"""Kinds of request that break routers, for a model of the example workspace."""
