"""Label Studio's JSON, JSON-MIN and CSV. Its predictions are never labels."""

from collections.abc import Sequence
from typing import Any

from router_model.errors import InputError
from training.data.importers.nested import first_text, mapping, objects, request_in
from training.data.readers import columns
from training.data.readers.records import Record

_OWN_COLUMNS = {
    *("id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time"),
    *("agreement", "was_cancelled", "ground_truth"),
}
_CANCELLED = "only cancelled annotations"


def from_task(record: Record) -> Record | None:
    values = record.values
    if not ("annotations" in values and (data := mapping(values.get("data")))):
        return None
    annotations = objects(values["annotations"])
    request = request_in(data) | {"session_id": first_text([data], columns.SESSION), "agent": None}
    if not (standing := [one for one in annotations if not _is_set(one, "was_cancelled")]):
        return Record(record.place, request, _CANCELLED if annotations else "")
    results = objects(max(standing, key=_rank).get("result"))
    # With several questions for each task, the one that is named like a label is ours.
    named = [r for r in results if columns.column_name(str(r.get("from_name"))) in columns.LABEL]
    choices = [choice for result in named or results for choice in _choices(result.get("value"))]
    return _labelled(record, request, choices)


def is_flat_export(first: Record) -> bool:
    return {"annotation_id", "annotator"} <= first.values.keys()


def from_flat_export(records: Sequence[Record], label: str | None) -> list[Record]:
    """Read one row for each annotation. Its label stands under the name of the control."""
    names = list(dict.fromkeys(name for record in records for name in record.values))
    others = [name for name in names if name and name not in _OWN_COLUMNS | columns.KNOWN]
    label = label or next((name for name in columns.LABEL if name in names), None)
    if label is None and len(others) > 1:
        raise InputError(
            f"{records[0].place}: the label may be in any of {', '.join(others)}. "
            f"Say which, as in --field agent={others[0]}."
        )
    label = label or next(iter(others), "")
    standing = [record for record in records if not _is_set(record.values, "was_cancelled")]
    standing.sort(key=lambda record: _rank(record.values))
    latest = {str(record.values.get("id", record.place)): record for record in standing}

    def converted(record: Record) -> Record:
        values = record.values | {"agent": None}
        if _is_set(values, "was_cancelled"):
            return Record(record.place, values, "a cancelled annotation")
        if latest[str(values.get("id", record.place))] is not record:
            return Record(record.place, {}, "a later annotation of the same task")
        given = record.values.get(columns.column_name(label))
        return _labelled(record, values, _choices(given) or ([given] if given else []))

    return list(map(converted, records))


def _labelled(record: Record, values: dict[str, Any], choices: list[Any]) -> Record:
    if len(choices) > 1:
        return Record(record.place, values, "several labels")
    return Record(record.place, values | {"agent": choices})


def _choices(value: Any) -> list[Any]:
    fields = mapping(value)
    paths = fields.get("taxonomy") or ()
    return [*(fields.get("choices") or ()), *(path[-1] for path in paths if path)]


def _is_set(annotation: dict[str, Any], flag: str) -> bool:
    return str(annotation.get(flag)).lower() == "true"


def _rank(annotation: dict[str, Any]) -> tuple[bool, str]:
    """Ids rise with time and, unlike dates, survive a spreadsheet."""
    number = annotation.get("annotation_id") or annotation.get("id") or ""
    return _is_set(annotation, "ground_truth"), str(number).zfill(20)
