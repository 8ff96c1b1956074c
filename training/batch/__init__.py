"""Routing whole files of requests. It needs no torch."""
