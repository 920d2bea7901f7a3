"""What the docs name exists: files, headings, commands and Python paths."""

import pkgutil
import re
import shlex
from pathlib import Path

import pytest
import yaml

from comparelearn import cli

CHECKOUT = Path(__file__).parents[1]
PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")])
every_page = pytest.mark.parametrize(
    "page", PAGES, ids=lambda page: page.relative_to(CHECKOUT).as_posix()
)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@every_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_navigation_has_every_page():
    def pages(entry):
        if isinstance(entry, str):
            return {entry}
        return set().union(*map(pages, entry.values() if isinstance(entry, dict) else entry))

    listed = pages(yaml.safe_load((CHECKOUT / "mkdocs.yml").read_text(encoding="utf-8"))["nav"])
    generated = {"index.md", "changelog.md", "reference/options.md"}
    docs = CHECKOUT / "docs"
    assert {docs / each for each in listed - generated} == set(docs.rglob("*.md"))


def test_the_commands_and_their_options_exist(command):
    command("--help")  # It imports them all.
    text = "\n".join(page.read_text(encoding="utf-8") for page in PAGES).replace("\\\n", "")
    shell = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    lines = re.findall(r"(?:^|&& )comparelearn (.*?)(?= [|>&]|$)", shell, re.MULTILINE)
    assert len(lines) > 50
    for line in lines:
        cli.app.parse_args(shlex.split(line, comments=True), exit_on_error=False)


@pytest.mark.slow  # Some import Avalanche.
@every_page
def test_python_paths_resolve(page):
    text = page.read_text(encoding="utf-8")
    names = set(re.findall(r"`(comparelearn\.[\w.]+)`", text)) - {"comparelearn.plugins"}
    for module, imported in re.findall(
        r"^from (comparelearn[\w.]*) import (.*)", text, re.MULTILINE
    ):
        names |= {f"{module}.{name.strip()}" for name in imported.split(",")}
    assert all(pkgutil.resolve_name(name) is not None for name in names)


def test_the_architecture_names_real_files():
    text = (CHECKOUT / "docs/architecture.md").read_text(encoding="utf-8")
    files = re.findall(r"`(\w+/[\w/]+\.(?:py|js))`", text)
    assert len(files) > 30
    assert [each for each in files if not (CHECKOUT / "comparelearn" / each).exists()] == []
    entries = (CHECKOUT / "comparelearn").glob("[a-z]*")
    names = {each.name + "/" * each.is_dir() for each in entries} - {"py.typed"}
    assert {name for name in names if f"`{name}`" not in text} == set()
