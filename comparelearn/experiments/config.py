"""Read a YAML config and its overrides into a typed experiment."""

from collections.abc import Callable, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import pydantic

from comparelearn.errors import ComparelearnError
from comparelearn.experiments.base import Experiment
from comparelearn.settings import explain
from comparelearn.utils.overrides import apply_override, parse_yaml
from comparelearn.utils.paths import absolute
from comparelearn.utils.registry import Registry
from comparelearn.utils.text_files import read_text

KINDS = Registry[Experiment](
    "kind of experiment",
    {
        "ablation": "comparelearn.experiments.ablation.experiment:AblationExperiment",
        "binding": "comparelearn.experiments.binding.experiment:BindingExperiment",
        "class-incremental": (
            "comparelearn.experiments.class_incremental.experiment:ClassIncrementalExperiment"
        ),
        "composition": "comparelearn.experiments.composition.experiment:CompositionExperiment",
        "concepts": "comparelearn.experiments.concepts.experiment:ConceptExperiment",
        "czsl": "comparelearn.experiments.czsl.experiment:CzslExperiment",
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
    fields = parse_yaml(read_text(path), str(path))
    if not isinstance(fields, dict):
        raise ComparelearnError(f"{path} must hold `key: value` lines.")
    _locate_data(fields, lambda name: path.parent / Path(name).expanduser())
    for override in overrides:
        apply_override(fields, override, _ALWAYS_TEXT)
    _locate_data(fields, Path)
    try:
        return KINDS[str(fields.setdefault("kind", "concepts"))].model_validate(fields)
    except pydantic.ValidationError as error:
        raise ComparelearnError(f"The config {name} is not valid:\n{explain(error)}") from error


def _locate_data(fields: dict[str, Any], locate: Callable[[str], Path]) -> None:
    if fields.get("data") not in (None, ""):
        fields["data"] = absolute(locate(str(fields["data"])))
    if isinstance(more := fields.get("more_data"), list):
        fields["more_data"] = [absolute(locate(str(each))) for each in more]
