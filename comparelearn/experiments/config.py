"""Read a YAML config and its overrides into a typed experiment."""

import re
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import pydantic
import yaml

from comparelearn.errors import ComparelearnError
from comparelearn.experiments.base import Experiment
from comparelearn.settings import explain
from comparelearn.utils.paths import absolute
from comparelearn.utils.registry import Registry
from comparelearn.utils.text_files import read_text

KINDS = Registry[Experiment](
    "kind of experiment",
    {
        "binding": "comparelearn.experiments.binding.experiment:BindingExperiment",
        "class-incremental": (
            "comparelearn.experiments.class_incremental.experiment:ClassIncrementalExperiment"
        ),
        "composition": "comparelearn.experiments.composition.experiment:CompositionExperiment",
        "concepts": "comparelearn.experiments.concepts.experiment:ConceptExperiment",
        "multitask": "comparelearn.experiments.multitask.experiment:MultiTaskExperiment",
    },
)
# YAML would read a folder named 2024, `no` or `a: b` as something other than its name.
_ALWAYS_TEXT = ("data", "backbone", "device", "title")


def bundled_configs() -> dict[str, Path]:
    """The bundled configs by name: inside the package in a wheel, and beside it in a checkout."""
    package = Path(str(resources.files("comparelearn")))
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_config(name: str | Path, overrides: Sequence[str] = ()) -> Experiment:
    """Read and validate an experiment's config.

    Args:
        name: The name of a bundled config, or the path of a YAML file.
        overrides: Changes to it, each as `key=value`, with dots for nested keys.

    Example:
        >>> load_config("sola", ["seeds=[0]"]).seeds
        [0]
    """
    path = Path(name) if Path(name).is_file() else bundled_configs().get(str(name))
    if path is None:
        raise ComparelearnError(
            f"{name} is neither a file nor a bundled config: {', '.join(bundled_configs())}."
        )
    fields = _parse(read_text(path), str(path))
    if not isinstance(fields, dict):
        raise ComparelearnError(f"{path} must hold `key: value` lines.")
    if fields.get("data") is not None:
        fields["data"] = absolute(path.parent / Path(str(fields["data"])).expanduser())
    for override in overrides:
        _apply(fields, override)
    try:
        return KINDS[str(fields.setdefault("kind", "concepts"))].model_validate(fields)
    except pydantic.ValidationError as error:
        raise ComparelearnError(f"The config {name} is not valid:\n{explain(error)}") from error


def _apply(fields: dict[str, Any], override: str) -> None:
    key, equals, text = override.partition("=")
    if not (key and equals):
        raise ComparelearnError(f"An override is key=value, such as seeds=[0], not {override!r}.")
    *parents, last = key.split(".")
    for parent in parents:
        if not isinstance(fields.get(parent) or {}, dict):
            raise ComparelearnError(f"Cannot set {key}: {parent} is not a mapping.")
        # A copy, since YAML anchors make several keys share one mapping.
        fields[parent] = fields = dict(fields.get(parent) or {})
    if key in _ALWAYS_TEXT:
        fields[last] = absolute(text) if key == "data" and text else text
    else:
        fields[last] = _parse(text, f"The override {override!r}")


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, and reads 1e-3 as a number. PyYAML does neither."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise yaml.YAMLError(f"the key {repeated[0]!r} is given twice")
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"\d+e-?\d+$"), "0123456789")


def _parse(text: str, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise ComparelearnError(f"{source} is not valid YAML: {error}") from error
