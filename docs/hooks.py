"""What the site needs beyond the pages in this folder. mkdocs.yml names it."""

import contextlib
import io
import re
from pathlib import Path
from typing import Any

import griffe
from mkdocs.structure.files import File, Files

from comparelearn import cli

CHECKOUT = Path(__file__).parents[1]
_OUTSIDE = {"index.md": "README.md", "changelog.md": "CHANGELOG.md"}
_SHARED_OPTIONS = re.compile(r"^\*\*(Options [^*]+)\*\*:\n\n((?:.+\n)+)\n?", re.M)


def on_files(files: Files, config: Any) -> Files:
    """Add the README as the home page, the changelog, and every command's help."""
    for page, source in _OUTSIDE.items():
        text = (CHECKOUT / source).read_text(encoding="utf-8")
        text = text.replace("](docs/", "](").replace("](CHANGELOG.md", "](changelog.md")
        files.append(File.generated(config, page, content=text))
    files.append(File.generated(config, "reference/options.md", content=_options()))
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    """Make plain text of a link to a file of the checkout, which the site does not have.

    A link to a file that does not exist stays, and so fails the build.
    """

    def unlinked(link: re.Match[str]) -> str:
        target = (CHECKOUT / "docs" / page.file.src_uri).parent.joinpath(link[2]).resolve()
        is_outside = target.exists() and not target.is_relative_to(CHECKOUT / "docs")
        return link[1] if is_outside else link[0]

    return re.sub(r"\[([^]]+)\]\((\.\./[\w./-]+)\)", unlinked, markdown)


def _options() -> str:
    """The commands in the order of `--help`, and then each shared group of options, once."""
    with contextlib.redirect_stdout(io.StringIO()):
        cli.run(["--help"])  # It imports the commands.
    text = f"{cli.app.generate_docs()}\n\n"
    head, *sections = re.split(r"^(?=## comparelearn )", text, flags=re.M)
    contents = head[head.index("**Daily use**") :]
    sections.sort(key=lambda section: contents.index(f"[`{section.split()[2]}`]"))
    shared: dict[str, str] = {}

    def linked(group: re.Match[str]) -> str:
        title, options = group.groups()
        if shared.setdefault(title, options.strip()) != options.strip():
            raise ValueError(f"The {title.lower()} differ between commands")
        return f"Also the [{title.lower()}](#{title.lower().replace(' ', '-')}).\n\n"

    commands = _SHARED_OPTIONS.sub(linked, "".join(sections))
    groups = "".join(f"\n## {title}\n\n{options}\n" for title, options in shared.items())
    return f"# Options\n\nWhat each command's `--help` prints.\n\n{contents}{commands}{groups}"


class FencedExamples(griffe.Extension):
    """Show a docstring's example as code. Markdown would take `>>>` for a quotation."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.is_module:  # The page's own introduction takes its place.
            obj.docstring = None
        elif obj.docstring:
            obj.docstring.value = re.sub(
                r"^Example:\n((?:    .*\n?|\n)+)",
                lambda found: f"Example:\n    ```python\n{found[1].rstrip()}\n    ```\n\n",
                obj.docstring.value,
                flags=re.MULTILINE,
            )
