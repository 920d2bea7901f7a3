"""Draw the UpSet plot and the implication lattice."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from comparelearn.utils.extras import import_extra
from comparelearn.utils.printable import printable

_INK, _FAINT, _ACCENT = "#1d232a", "#dde2e7", "#1f5fa8"
_LONGEST_NAME = 28


def upset(hypergraph: Any, concepts: Mapping[str, int]) -> Figure:
    """Draw a column for each combination and a row for each concept, with their image counts."""
    matrix = hypergraph.incidence_dataframe().sort_index()
    weights = [hypergraph.nodes[node].weight for node in matrix.index]
    holds = matrix.reindex(columns=list(concepts), fill_value=0).to_numpy(bool)
    width, height = max(2, 0.22 * len(holds)), max(0.8, 0.22 * len(concepts))
    figure = Figure(figsize=(width + 3.2, height + 2.4), layout="constrained")
    panels = figure.subplot_mosaic(
        [["bars", "."], ["dots", "sizes"]], width_ratios=[width, 1.4], height_ratios=[1.8, height]
    )
    bars, dots, sizes = panels["bars"], panels["dots"], panels["sizes"]
    columns, rows = np.indices(holds.shape)
    dots.scatter(columns, rows, s=45, c=np.where(holds, _INK, _FAINT).ravel(), linewidths=0)
    for column, own in enumerate(holds):
        dots.vlines(column, *np.flatnonzero(own)[[0, -1]], color=_INK)
    dots.set_yticks(rows[0], [*map(_label, concepts)], parse_math=False)
    dots.set(xticks=[], xlim=(-0.6, len(holds) - 0.4), ylim=(len(concepts) - 0.4, -0.6))
    drawn = bars.bar(columns[:, 0], weights, color=_ACCENT)
    bars.bar_label(drawn, fmt="{:,.0f}", fontsize=8, rotation=90, padding=3)
    bars.set(xticks=[], xlim=dots.get_xlim(), ylabel="Images", ylim=(0, 1.3 * max(weights)))
    bars.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    drawn = sizes.barh(rows[0], list(concepts.values()), color=_ACCENT)
    sizes.bar_label(drawn, fmt="{:,.0f}", fontsize=8, padding=3)
    sizes.set(xticks=[], yticks=[], ylim=dots.get_ylim(), xlim=(0, 1.5 * max(concepts.values())))
    for axes in panels.values():
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
    return figure


def lattice(implications: Any) -> Figure:
    """Draw the lattice from left to right, so that many names fit above each other."""
    graph, layers = _routed(implications)
    places = _places(graph, layers)
    heights = [y for _, y in places.values()]
    size = 2.2 * len(layers), 1.2 + 0.36 * (max(heights) - min(heights))
    figure = Figure(figsize=size, layout="constrained")
    axes, boxes = figure.add_subplot(), {}
    for node, names in implications.nodes(data="names"):
        end = "no image" if node in layers[0] else "any image" if node in layers[-1] else " "
        look = {"fc": "#e6effa", "ec": _ACCENT} if names else {"fc": "white", "ec": "#9aa4ae"}
        boxes[node] = axes.text(
            *places[node],
            " = ".join(map(_label, names)) or end,
            bbox={"boxstyle": "round", **look},
            ha="center",
            va="center",
            parse_math=False,
        )
    for below, above, is_rule in graph.edges(data="is_rule"):
        axes.annotate(
            "",
            (0, 0.5) if above in boxes else places[above],
            (1, 0.5) if below in boxes else places[below],
            xycoords=boxes.get(above, "data"),
            textcoords=boxes.get(below, "data"),
            arrowprops={
                "arrowstyle": "-|>" if is_rule and above in boxes else "-",
                "color": _INK if is_rule else _FAINT,
                "shrinkA": 4 * (below in boxes),
                "shrinkB": 4 * (above in boxes),
            },
            zorder=2 if is_rule else 1,
        )
    axes.set(xlim=(-0.5, len(layers) - 0.5), ylim=(max(heights) + 0.5, min(heights) - 0.5))
    axes.set_axis_off()
    return figure


def _routed(implications: Any) -> tuple[Any, list[list[int]]]:
    """Return the graph with a waypoint wherever an arrow crosses a layer, and its layers.

    Without waypoints, an arrow could pass behind a box and seem to start there.
    """
    networkx = import_extra("networkx", "The implication lattice", "relations")
    layers = list(networkx.topological_generations(implications))
    layer_of = {node: x for x, layer in enumerate(layers) for node in layer}
    bounds = {node for node in layers[0] + layers[-1] if not implications.nodes[node]["names"]}
    graph = networkx.empty_graph(implications, networkx.DiGraph)
    for below, above in implications.edges:
        is_rule = bounds.isdisjoint([below, above])
        crossed = layers[layer_of[below] + 1 : layer_of[above]] if is_rule else []
        waypoints = range(len(graph), len(graph) + len(crossed))
        for layer, waypoint in zip(crossed, waypoints, strict=True):
            layer.append(waypoint)
        networkx.add_path(graph, [below, *waypoints, above], is_rule=is_rule)
    return graph, layers


def _places(graph: Any, layers: list[list[int]]) -> dict[int, tuple[float, float]]:
    """Place each node near the height of those that imply it, so that few lines cross."""
    places: dict[int, tuple[float, float]] = {}
    for x, layer in enumerate(layers):
        pull = {n: np.mean([places[p][1] for p in graph.predecessors(n)] or [0]) for n in layer}
        leads_to = {n: sorted((not e["is_rule"], to) for to, e in graph[n].items()) for n in layer}
        ordered = sorted(layer, key=lambda node: (pull[node], leads_to[node]))
        wanted, steps = np.array([pull[node] for node in ordered]), np.arange(len(layer))
        heights = np.maximum.accumulate(wanted - steps) + steps
        heights -= (heights - wanted).mean()
        places |= {node: (x, y) for node, y in zip(ordered, heights.tolist(), strict=True)}
    return places


def _label(name: str) -> str:
    return printable(name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…")
