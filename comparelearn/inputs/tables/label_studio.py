"""Read what Label Studio writes: the tasks of its full JSON export, and its results in a cell."""

import json
from collections.abc import Iterator
from typing import Any

from comparelearn.inputs.tables.boxes import GivenBox, read_box

ANNOTATED = "(annotated in label studio)"
"""The heading of a column that marks the rows of annotations, and is not taught."""


def flattened(task: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield a record for each annotation of a task, as the CSV export has it. Others stay as is."""
    if not (isinstance(task.get("data"), dict) and isinstance(task.get("annotations"), list)):
        yield task
        return
    done = [each for each in _objects(task["annotations"]) if not each.get("was_cancelled")]
    for annotation in [each for each in done if each.get("ground_truth") is True] or done:
        values: dict[str, list[dict[str, Any]]] = {}
        for result in _objects(annotation.get("result")):
            if isinstance(value := result.get("value"), dict) and names_in(value):
                values.setdefault(str(result.get("from_name")), []).append(value)
        results = {name: _simplified(own) for name, own in values.items()}
        yield task["data"] | results | {ANNOTATED: "yes"}


def names_in(result: dict[str, Any]) -> list[Any] | None:
    """The labels of one result, such as {"choices": [...]} or a box with "rectanglelabels"."""
    for key, value in result.items():
        if isinstance(value, list) and (key in ("choices", "taxonomy") or key.endswith("labels")):
            return value
    return None


def boxes_in(cell: str) -> Iterator[tuple[str, GivenBox]]:
    """Each label of the rectangles in a cell, with its box. Label Studio gives them in percent."""
    try:
        results = _objects(json.loads(cell)) if "rectanglelabels" in cell else []
    except (ValueError, RecursionError):
        return
    for result in results:
        numbers = [result.get(key) for key in ("x", "y", "width", "height")]
        for box in read_box(numbers, "corner and size", (100, 100)):
            yield from ((str(name), box) for name in names_in(result) or ())


def _simplified(results: list[dict[str, Any]]) -> Any:
    choices = results[0].get("choices")
    is_one_choice = len(results) == 1 and isinstance(choices, list) and len(choices) == 1
    return results[0]["choices"][0] if is_one_choice else results


def _objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
