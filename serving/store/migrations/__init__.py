"""The scripts that create a store or upgrade an older one. A released script is never edited.

Format version N is what the first N scripts make.
"""

from importlib.resources import files

from serving.platform.sqlite_file import Format


def _scripts(*names: str) -> list[str]:
    return [files(__package__).joinpath(name).read_text("utf-8") for name in names]


SQLITE_FORMAT = Format(
    name="decision store",
    application_id=int.from_bytes(b"RRDS"),
    scripts=_scripts("schema_1.sql", "schema_2.sql"),
)
POSTGRES_SCRIPTS = _scripts("postgres_1.sql")
