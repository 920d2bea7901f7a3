"""Read YAML, and apply changes of the form `key=value`, with dots for nested keys."""

import re
from collections.abc import Container
from typing import Any

import yaml

from comparelearn.errors import ComparelearnError


def apply_override(fields: dict[str, Any], override: str, as_text: Container[str] = ()) -> None:
    """The value is YAML, unless its key is one of `as_text`."""
    key, equals, text = override.partition("=")
    if not (key and equals):
        raise ComparelearnError(f"An override is key=value, such as seeds=[0], not {override!r}.")
    *parents, last = key.split(".")
    for parent in parents:
        if not isinstance(fields.get(parent) or {}, dict):
            raise ComparelearnError(f"Cannot set {key}: {parent} is not a mapping.")
        # A copy, since YAML anchors make several keys share one mapping.
        fields[parent] = fields = dict(fields.get(parent) or {})
    fields[last] = text if key in as_text else parse_yaml(text, f"The override {override!r}")


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, and reads 1e-3 as a number. PyYAML does neither."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise yaml.YAMLError(f"the key {repeated[0]!r} is given twice")
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"\d+e-?\d+$"), "0123456789")


def parse_yaml(text: str, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise ComparelearnError(f"{source} is not valid YAML: {error}") from error
