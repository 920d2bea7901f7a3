"""The parts of a report, and the one self-contained page that shows them."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import jinja2
import numpy as np
import yaml
from PIL import Image

from comparelearn.images.decode import decode

if TYPE_CHECKING:
    import matplotlib.figure

_THUMBNAIL = 128


@dataclass(frozen=True)
class Figure:
    """A mean over seeds, with their standard deviation if there are several."""

    mean: float
    spread: float | None = None
    digits: int = 3

    @classmethod
    def of(cls, values: Sequence[float | None], digits: int = 3) -> "Figure | None":
        if not (known := [value for value in values if value is not None]):
            return None
        spread = float(np.std(known, ddof=1)) if len(known) > 1 else None
        return cls(float(np.mean(known)), spread, digits)

    def __str__(self) -> str:
        spread = "" if self.spread is None else f" ± {self.spread:.{self.digits}f}"
        return f"{self.mean:,.{self.digits}f}{spread}"


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | Figure | None]]


@dataclass(frozen=True)
class Plot:
    caption: str
    source: str

    @classmethod
    def of(cls, caption: str, figure: "matplotlib.figure.Figure") -> "Plot":
        file = io.BytesIO()
        figure.savefig(file, format="png", dpi=110)
        return cls(caption, _data_url("png", file))


@dataclass(frozen=True)
class Picture:
    source: str
    label: str
    is_right: bool | None = None

    @classmethod
    def of(cls, image: str | Image.Image, label: str, is_right: bool | None = None) -> "Picture":
        """From a path or a picture."""
        picture = decode(Path(image)) if isinstance(image, str) else image.convert("RGB")
        picture.thumbnail((_THUMBNAIL, _THUMBNAIL))
        file = io.BytesIO()
        picture.save(file, "JPEG", quality=85)
        return cls(_data_url("jpeg", file), label, is_right)


@dataclass(frozen=True)
class Gallery:
    caption: str
    pictures: Sequence[Picture]


Block: TypeAlias = Table | Plot | Gallery


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    blocks: Sequence[Block]
    folded: Sequence[Block] = ()
    """Shown on request."""


def render(
    title: str,
    data: str,
    sections: Sequence[Section],
    config: dict[str, Any],
    versions: dict[str, str],
) -> str:
    source = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    settings = yaml.safe_dump({**config, "versions": versions}, sort_keys=False, allow_unicode=True)
    return str(template.render(title=title, data=data, sections=sections, settings=settings))


def _data_url(kind: str, file: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
