"""The values of a record, as a row holds them."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from router_model.errors import InputError, RequestError
from router_model.schema.json_body import check_nesting
from router_model.schema.request import RouteRequest, Turn, turns_of_text
from router_model.text.normalisation import is_blank, normalise, well_formed
from training.data.readers import columns
from training.data.readers.records import Record, decoded


def says(record: Record, names: Sequence[str], word: str) -> bool:
    """Other logs use such a column for other things, so any other value is no mistake."""
    values = (record.values.get(name) for name in names)
    return any(isinstance(one, str) and normalise(one).strip(" .。") == word for one in values)


def name_in(record: Record, names: Sequence[str]) -> str | None:
    """A framework's state may hold a whole object under such a column, which names nobody."""
    if any(isinstance(record.values.get(name), list | dict) for name in names):
        return None
    return scalar(record, names).strip() or None


def context(record: Record) -> dict[str, Any] | None:
    if not isinstance(found := decoded(record.values.get("context")), dict):
        return None
    try:
        check_nesting(found)
    except ValueError as error:
        raise InputError(f'{record.place}: "context" {error}. Simplify it.') from None
    return found


def feedback_time(record: Record) -> datetime | None:
    """A spreadsheet may have respelled it. Year first, it can still be read in only one way."""
    if not (written := scalar(record, columns.FEEDBACK_AT).strip()):
        return None
    padded = re.sub(r"(?<![\d.])\d(?!\d)", r"0\g<0>", re.sub("[/年月]", "-", written))
    try:
        time = datetime.fromisoformat(padded.replace("日", ""))
    except ValueError:
        raise InputError(
            f'{record.place}: "feedback_at" is "{written[:40]}", which may be read in more than '
            "one way. Write the year first, as in 2026-03-01 09:30, or export the labels again."
        ) from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def scalar(record: Record, names: Sequence[str]) -> str:
    name = next((name for name in names if name in record.values), None)
    value = None if name is None else record.values[name]
    if isinstance(value, list) and len(value) <= 1:
        value = value[0] if value else None
    if isinstance(value, list | dict):
        raise InputError(f'{record.place}: "{name}" must be one piece of text. Give it one value.')
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # one missing value turns a Parquet column of whole numbers to floats
    text = well_formed(str(value).lower() if isinstance(value, bool) else str(value))
    return "" if is_blank(text) else text


def turns(record: Record) -> tuple[Turn, ...]:
    name = next((name for name in columns.MESSAGES if record.values.get(name)), None)
    has_text = any(text in record.values for text in columns.TEXT)
    if name is None or (name != "messages" and has_text):
        return turns_of_text(scalar(record, columns.TEXT))
    try:
        return RouteRequest.parse({"messages": decoded(record.values[name])}).turns()
    except RequestError as error:
        raise InputError(
            f'{record.place}: {error}. Expected [{{"role": "user", "content": "..."}}].'
        ) from error
