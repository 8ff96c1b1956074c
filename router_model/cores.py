"""How many cores the work may use."""


def usable_cores() -> int:
    """Count a container's quota and the process's affinity, which `os.cpu_count` ignores."""
    import joblib  # slow to import, and a single decision does not need it

    return int(joblib.cpu_count())
