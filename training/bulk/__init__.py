"""Routing whole files of requests. It lies here beside the readers, and needs no torch."""
