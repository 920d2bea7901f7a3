"""Write docs/settings.md from the code: `python -m tests.api.settings_page`."""

import ast
import inspect
import itertools
import json
import typing
from pathlib import Path

from comparelearn.learners import LEARNERS
from comparelearn.learners.networks.lora import LoraSettings
from comparelearn.learners.neural import NeuralLearner
from comparelearn.settings import Settings
from comparelearn.training.strategies import STRATEGIES

PAGE = Path(__file__).parents[2] / "docs/settings.md"
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_TYPES = {"integer": "integer", "number": "number", "boolean": "true or false", "string": "text"}
_TEMPLATE = """\
# Settings

Every setting of the built-in learners and strategies, with its default. An unknown key is an error.
`python -m tests.api.settings_page` writes this page from the code.

```python
ConceptModel("orthogonal", "der++", settings={{"steps": 200, "memory": {{"buffer": 500}}}})
```

`ConceptClassifier` takes the same `settings`, and so does a method in
[a config](experiments.md#configs). A learner or a strategy [of your own](extending.md) declares its
settings in the same way.

## Learners in closed form

{closed}

## Networks

An empty cell means that the learner does not have the setting. In a config, `strategy` goes beside
`learner`, and is `joint` unless it is given.

{networks}

### Presets

A preset changes these defaults. A setting that you give still wins.

{presets}

### LoRA

These go under `lora`.

{lora}

## Strategies

These go under `memory`. [Learning in sequence](continual.md#strategies) says what each strategy
does with them.

{strategies}
"""


def render():
    learners = _built_in(LEARNERS)
    networks = {n: k.settings_type for n, k in learners.items() if issubclass(k, NeuralLearner)}
    closed = {n: k.settings_type for n, k in learners.items() if n not in networks}
    strategies = {name: kind.settings_type for name, kind in _built_in(STRATEGIES).items()}
    return _TEMPLATE.format(
        closed=_by_class("Learner", closed),
        networks=_side_by_side(networks),
        presets=_presets(networks),
        lora=_by_class("Adapter", {"lora": LoraSettings}),
        strategies=_by_class("Strategy", strategies),
    )


def _built_in(registry):
    """Without those that tests register. Avalanche's strategies need the extra to be installed."""
    kinds = {name: registry[name] for name in sorted(registry)}
    return {n: kind for n, kind in kinds.items() if kind.__module__.startswith("comparelearn.")}


def _by_class(heading, owners):
    rows = []
    for kind in dict.fromkeys(owners.values()):
        names = [f"`{name}`" for name, own in owners.items() if own is kind]
        owner = "All" if len(names) == len(owners) else ", ".join(names)
        rows += [
            [owner, f"`{name}`", _default(kind, name), _values(kind, name), _meaning(kind, name)]
            for name in kind.model_fields
        ] or [[owner, "None", "", "", ""]]
    return _table([heading, "Setting", "Default", "Values", "Meaning"], rows)


def _side_by_side(networks):
    defaults, values = {}, {}
    for learner, kind in networks.items():
        for name in kind.model_fields:
            key = name, _meaning(kind, name)
            defaults.setdefault(key, {})[learner] = _default(kind, name)
            values[key] = max(values.get(key, ""), _values(kind, name), key=len)
    rows = [
        [f"`{key[0]}`", *(own.get(learner, "") for learner in networks), values[key], key[1]]
        for key, own in defaults.items()
    ]
    return _table(["Setting", *(f"`{name}`" for name in networks), "Values", "Meaning"], rows)


def _presets(networks):
    rows = []
    for learner, kind in networks.items():
        field, usual = kind.model_fields.get("preset"), kind().model_dump(mode="json")
        for preset in typing.get_args(field.annotation) if field else ():
            own = kind(preset=preset).model_dump(mode="json")
            changed = [n for n in own if n != "preset" and own[n] != usual[n]]
            if changes := ", ".join(f"`{name}: {_shown(own[name])}`" for name in changed):
                rows.append([f"`{learner}`", f"`{preset}`", changes])
    return _table(["Learner", "Preset", "Defaults"], rows)


def _default(kind, name):
    value = getattr(kind(), name)
    section = "lora" if name == "lora" else "strategies"
    return f"[below](#{section})" if isinstance(value, Settings) else f"`{_shown(value)}`"


def _shown(value):
    return value if isinstance(value, str) else json.dumps(value)


def _values(kind, name):
    def described(schema):
        if choices := schema.get("enum", [schema["const"]] if "const" in schema else []):
            return ", ".join(f"`{_shown(each)}`" for each in choices)
        bounds = [f"{sign} {schema[key]:g}" for key, sign in _BOUNDS.items() if key in schema]
        plain = _TYPES.get(schema.get("type"), schema.get("type", "mapping"))
        return f"{plain} {', '.join(bounds)}".strip()

    schema = kind.model_json_schema()["properties"][name]
    return " or ".join(map(described, schema.get("anyOf", [schema])))


def _meaning(kind, name):
    """The docstring under the field, in the nearest class that has one."""
    for owner in (each for each in kind.__mro__ if issubclass(each, Settings)):
        body = ast.parse(inspect.getsource(owner)).body[0].body
        for field, below in itertools.pairwise(body):
            is_field = isinstance(field, ast.AnnAssign) and field.target.id == name
            if is_field and isinstance(below, ast.Expr):
                return " ".join(below.value.value.split())
    raise AssertionError(f"Give {kind.__name__}.{name} a docstring, for docs/settings.md.")


def _table(header, rows):
    lines = ["| " + " | ".join(row) + " |" for row in [header, *rows]]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


if __name__ == "__main__":
    PAGE.write_text(render())
