"""Label Studio's JSON, JSON-MIN and CSV. Its predictions are never labels."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from router_model.errors import InputError
from training.data.importers.nested import first_text, items, mapping, objects, request_in
from training.data.importers.traces import SEVERAL_LABELS
from training.data.readers import columns
from training.data.readers.records import Record

_OWN_COLUMNS = {
    *("id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time"),
    *("agreement", "was_cancelled", "ground_truth", "history"),
}
_NO_CONTROLS = _OWN_COLUMNS | (columns.KNOWN - {*columns.LABEL}) | {""}
_CANCELLED = "only cancelled annotations"


def from_task(record: Record) -> list[Record] | None:
    values = record.values
    if not ("annotations" in values and (data := mapping(values.get("data")))):
        return None
    annotations = objects(values["annotations"])
    request = request_in(values["data"]) or {"text": None}
    request |= {"session_id": first_text([data], *columns.SESSION), "agent": None}
    if not (standing := [one for one in annotations if not _is_set(one, "was_cancelled")]):
        return [Record(record.place, request, _CANCELLED if annotations else "")]
    controls: dict[str, list[Any]] = {}
    for result in objects(max(standing, key=_rank).get("result")):
        if choices := _choices(result.get("value")):
            name = columns.column_name(str(result.get("from_name")))
            controls[name] = controls.get(name, []) + choices
    # With several questions for each task, the one that is named like a label is ours.
    names = [name for name in columns.LABEL if name in controls][:1] or list(controls)
    choices = [choice for name in names for choice in controls[name]]
    return [_labelled(Record(record.place, request), "".join(names), choices)]


def is_flat_export(first: Record) -> bool:
    return {"annotation_id", "annotator"} <= first.values.keys()


def from_flat_export(
    records: Sequence[Record], label: str | None, *, is_json: bool
) -> list[Record]:
    """Read one row for each annotation. Its label stands under the name of the control."""
    control = columns.column_name(label) if label else _control(records, is_json=is_json)
    standing = [record for record in records if not _is_set(record.values, "was_cancelled")]
    standing.sort(key=lambda record: _rank(record.values))
    latest = {str(record.values.get("id", record.place)): record for record in standing}

    def converted(record: Record) -> Record:
        values = record.values | {"agent": None}
        if _is_set(values, "was_cancelled"):
            return Record(record.place, values, "a cancelled annotation")
        if latest[str(values.get("id", record.place))] is not record:
            return Record(record.place, {}, "a later annotation of the same task")
        given = record.values.get(control)
        choices = _choices(given) or ([given] if given else [])
        return _labelled(Record(record.place, values), control, choices)

    return list(map(converted, records))


def _control(records: Sequence[Record], *, is_json: bool) -> str:
    """Nothing marks a column as an annotation, and the imported data may hold labels too."""
    annotated = [record.values for record in records if record.values.get("annotation_id")]
    bare = [record.values for record in records if not record.values.get("annotation_id")]
    imported = {name for values in bare for name, value in values.items() if value}
    possible = _possible_controls if is_json else list
    filled = (name for values in annotated for name in possible(values) if values[name])
    names = [name for name in dict.fromkeys(filled) if name not in _NO_CONTROLS | imported]
    if len(names) <= 1:
        return "".join(names)

    def answers(name: str) -> set[str]:
        return {str(values[name]) for values in annotated if values.get(name)}

    taxonomies = [name for name in names if any(map(_is_taxonomy, answers(name)))]
    named = [name for name in columns.SURE_LABEL if name in names]
    if named or len(taxonomies) == 1:
        best = (named or taxonomies)[0]
        # If another column names the same agents, either may be the one that was imported.
        if all(answers(best).isdisjoint(answers(name)) for name in names if name != best):
            return best
    raise InputError(
        f"{records[0].place}: the annotation may be in any of {', '.join(names)}, and the others "
        f"may be imported data. Say which, as in --field agent={names[0]}, or export as JSON."
    )


def _possible_controls(values: dict[str, Any]) -> list[str]:
    """JSON-MIN has the data, `id`, the controls and then `annotator`."""
    names = list(values)
    if "id" not in names or ("annotator", "annotation_id") not in pairwise(names):
        return names
    return names[names.index("id") + 1 : names.index("annotator")] or names


def _labelled(record: Record, control: str, choices: list[Any]) -> Record:
    if len(choices) > 1:
        return Record(record.place, record.values, SEVERAL_LABELS)
    source = f'the Label Studio annotation "{control}"'
    return Record(record.place, record.values | {"agent": choices}, label_source=source)


def _choices(value: Any) -> list[Any]:
    """A Taxonomy control gives a path for each choice, and a table holds a list of such results."""
    results = objects(value) or [mapping(value)]
    paths = [items(path) for result in results for path in items(result.get("taxonomy"))]
    chosen = [choice for result in results for choice in items(result.get("choices"))]
    return chosen + [path[-1] for path in paths if path]


def _is_taxonomy(value: Any) -> bool:
    return any("taxonomy" in result for result in objects(value))


def _is_set(annotation: dict[str, Any], flag: str) -> bool:
    return str(annotation.get(flag)).lower() == "true"


def _rank(annotation: dict[str, Any]) -> tuple[bool, str]:
    """Ids rise with time and, unlike dates, survive a spreadsheet."""
    number = annotation.get("annotation_id") or annotation.get("id") or ""
    return _is_set(annotation, "ground_truth"), str(number).zfill(20)
