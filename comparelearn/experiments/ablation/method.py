"""A method of an ablation, and the pair of them that differ in one part."""

from typing import Any, Literal, TypeAlias

import pydantic

from comparelearn.experiments.concepts.method import Method
from comparelearn.settings import Settings

Measure: TypeAlias = Literal[
    "mar", "disturbance", "edits", "withheld_lpr", "new_auc", "new_map", "parameters", "skills_used"
]


class AblationMethod(Method):
    confounded: float | None = pydantic.Field(default=None, gt=0, lt=1)
    """Pair the values of the first and the last attribute off, and train on those pairs, with only
    this share of the other images. The test images are those of the other pairs."""
    new_word_images: pydantic.NonNegativeInt | None = None
    """Hold a quarter of the words out of the training, and then teach each from this many true and
    as many false images."""

    def identity(self) -> list[dict[str, Any]]:
        """Without the variant, so that a method in several comparisons is trained once."""
        own, settings = super().identity()
        return [
            {name: each for name, each in own.items() if name not in ("variant", "settings")},
            settings,
        ]


class Comparison(Settings):
    part: str
    """What the first method has, and the second lacks."""
    where: str
    """The setting, in words."""
    method: dict[str, Any]
    without: dict[str, Any]
    """What the second method has otherwise. Mappings are merged, and null removes a key."""
    measures: list[Measure] = pydantic.Field(default=["mar"], min_length=1)

    def sides(self) -> dict[str, AblationMethod]:
        fields = {"with": self.method, "without": _merged(self.method, self.without)}
        return {side: AblationMethod(**each) for side, each in fields.items()}

    @pydantic.model_validator(mode="after")
    def _check_early(self) -> "Comparison":
        if any(len(each.sweep()) > 1 or each.seeds for each in self.sides().values()):
            raise ValueError("a comparison's methods take no sweep and no `seeds`")
        return self


def _merged(fields: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = fields | changes
    for key, each in changes.items():
        if isinstance(each, dict) and isinstance(fields.get(key), dict):
            merged[key] = _merged(fields[key], each)
    return {key: each for key, each in merged.items() if each is not None}
