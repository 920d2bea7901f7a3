"""Render and save self-contained HTML pages: contact sheets, relations and experiment reports."""

import base64
from pathlib import Path

import jinja2

from comparelearn.utils.printable import printable
from comparelearn.utils.saving import check_target, replacing


def render_template(name: str, /, **values: object) -> str:
    """Render a Jinja template, named by its path inside the package.

    Values are escaped for HTML, and their control characters are spelled out, line breaks included.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("comparelearn", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if hasattr(value, "__html__") else printable(value),
    )
    return environment.get_template(name).render(values)


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


class PageFile:
    """An HTML file whose first lines name its kind, so that it can be recognised and replaced."""

    def __init__(self, target: Path, kind: str) -> None:
        self._target = target
        self._start = f"<!doctype html>\n<!-- comparelearn {kind} -->\n".encode()

    def check_target(self, description: str) -> None:
        """Refuse to replace anything but a page of the same kind, which `description` names."""
        start = b""
        if self._target.is_file():
            with self._target.open("rb") as file:
                start = file.read(len(self._start))
        check_target(self._target, description, start == self._start)

    def write(self, html: str) -> None:
        with replacing(self._target) as file:
            file.write(self._start + html.encode())
