"""One self-contained page of the relations between concepts."""

import base64
import io
import warnings
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from comparelearn.printable import printable
from comparelearn.relations import find
from comparelearn.relations.hypergraph import hypergraph, implication_lattice, import_hypernetx
from comparelearn.results import Relations
from comparelearn.saving import check_target, replacing
from comparelearn.store import Snapshot, Store

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_DRAWN = 24
_START = "<!doctype html>\n<!-- comparelearn relations -->\n"


def write_page(store: Store, names: Sequence[str], threshold: float, target: Path) -> Relations:
    check_target(target, "an earlier page of relations", _is_page(target))
    import_hypernetx()
    from comparelearn.relations import plots

    def read(snapshot: Snapshot) -> tuple[Relations, Relations]:
        found = find.relations(snapshot, names, threshold)
        if len(found.concepts) <= _MOST_DRAWN:
            return found, found
        return found, find.relations(snapshot, _worth_drawing(found), threshold)

    found, drawn = store.read(read)
    drawings = {}
    if any(drawn.concepts.values()):
        graph = hypergraph(drawn.combinations)
        drawings["upset"] = _data_url(plots.upset(graph, drawn.concepts))
        drawings["lattice"] = _data_url(plots.lattice(implication_lattice(drawn)))
    source = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    template = jinja2.Environment(autoescape=True, finalize=_as_text).from_string(source)
    with replacing(target) as file:
        file.write((_START + template.render(found=found, drawn=drawn, plots=drawings)).encode())
    return found


def _as_text(value: object) -> object:
    return value if hasattr(value, "__html__") else printable(value)


def _worth_drawing(found: Relations) -> list[str]:
    """The concepts of the strongest implications, and then the commonest."""
    in_rules = [name for each in found.implications for name in (each.first, each.second)]
    by_size = sorted(found.concepts, key=found.concepts.__getitem__, reverse=True)
    chosen = list(dict.fromkeys([*in_rules, *by_size]))[:_MOST_DRAWN]
    return [name for name in found.concepts if name in chosen]


def _data_url(figure: "Figure") -> str:
    """SVG with its text left as text, so that the browser's fonts draw names in any script."""
    import matplotlib

    file = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format="svg", bbox_inches="tight")
    return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"


def _is_page(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_START)) == _START.encode()
