"""Write the relations between concepts as one self-contained HTML page."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from comparelearn.engine.relations import find
from comparelearn.engine.relations.hypergraph import (
    hypergraph,
    implication_lattice,
    import_hypernetx,
)
from comparelearn.engine.results.relations import Relations
from comparelearn.store import Snapshot, Store
from comparelearn.utils.html_pages import PageFile, data_url, render_template

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_DRAWN = 24


def write_page(store: Store, names: Sequence[str], threshold: float, target: Path) -> Relations:
    page = PageFile(target, "relations")
    page.check_target("an earlier page of relations")
    import_hypernetx()
    from comparelearn.engine.relations import plots

    def read(snapshot: Snapshot) -> tuple[Relations, Relations]:
        found = find.relations(snapshot, names, threshold)
        if len(found.concepts) <= _MAX_DRAWN:
            return found, found
        return found, find.relations(snapshot, _concepts_to_draw(found), threshold)

    found, drawn = store.read(read)
    drawings = {}
    if any(drawn.concepts.values()):
        graph = hypergraph(drawn.combinations)
        drawings["upset"] = _data_url(plots.upset(graph, drawn.concepts))
        drawings["lattice"] = _data_url(plots.lattice(implication_lattice(drawn)))
    page.write(
        render_template("engine/relations/page.html", found=found, drawn=drawn, plots=drawings)
    )
    return found


def _concepts_to_draw(found: Relations) -> list[str]:
    """The concepts of the strongest implications, and then the commonest."""
    in_rules = [name for each in found.implications for name in (each.first, each.second)]
    by_size = sorted(found.concepts, key=found.concepts.__getitem__, reverse=True)
    chosen = list(dict.fromkeys([*in_rules, *by_size]))[:_MAX_DRAWN]
    return [name for name in found.concepts if name in chosen]


def _data_url(figure: "Figure") -> str:
    """Encode a figure as SVG. Text stays text, so that the browser can draw any script."""
    import matplotlib

    file = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format="svg", bbox_inches="tight")
    return data_url("image/svg+xml", file.getvalue())
