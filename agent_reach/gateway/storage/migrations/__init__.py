"""The versions of the stored state. A change adds a script, and never edits a released one."""

from importlib.resources import files

from server_platform.sqlite_file import Format

SQLITE_FORMAT = Format(
    name="gateway state",
    application_id=int.from_bytes(b"RRGW"),
    scripts=[files(__package__).joinpath(f"schema_{n}.sql").read_text("utf-8") for n in (1, 2, 3)],
)
REDIS_FORMAT_VERSION = 2
