"""The few kinds of plot that reports draw."""

import textwrap
from collections.abc import Mapping, Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

_DASHES = ("-", "--", "-.")
_MOST_LABELS = 40


def panels(count: int, width: float = 4.2, height: float = 3.6) -> tuple[Figure, list[Axes]]:
    """Create a figure of `count` panels, in rows of up to four."""
    columns, rows = min(count, 4), -(-count // 4)
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def literal(text: str) -> str:
    """Escape a user's text, which matplotlib would read as mathematics between dollar signs."""
    return text.replace("$", r"\$")


def heat_map(
    axes: Axes, values: ArrayLike, rows: Sequence[str], columns: Sequence[str], title: str
) -> None:
    """Draw a table of values from 0 to 1."""
    axes.imshow(np.asarray(values, float), cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_title(literal(title), fontsize=10)
    if len(rows) <= _MOST_LABELS:
        axes.set_yticks(range(len(rows)), [literal(row[:24]) for row in rows], fontsize=7)
    if len(columns) <= _MOST_LABELS:
        labels = [literal(column[:24]) for column in columns]
        axes.set_xticks(range(len(columns)), labels, fontsize=7, rotation=90)
    if len(columns) <= 12 and len(rows) <= 12:
        for (row, column), value in np.ndenumerate(np.asarray(values, float)):
            if value >= 0.005:
                colour = "white" if value > 0.6 else "black"
                text = f"{value:.2f}".lstrip("0")[:3].replace("1.0", "1")
                axes.text(column, row, text, ha="center", va="center", fontsize=7, color=colour)


def curves(axes: Axes, lines: Mapping[str, ArrayLike], labels: tuple[str, str], title: str) -> None:
    """Plot each line against 1, 2, 3... The one named "chance" is drawn in grey."""
    colours = matplotlib.color_sequences["tab10"]
    for number, (name, values) in enumerate(lines.items()):
        points = np.asarray(values, float)
        colour, dash = colours[number % 10], _DASHES[number // 10 % len(_DASHES)]
        colour, dash = ("grey", ":") if name == "chance" else (colour, dash)
        axes.plot(np.arange(1, len(points) + 1), points, dash, color=colour, label=literal(name))
    axes.set(xlabel=labels[0], ylabel=labels[1], ylim=(0, 1.02))
    axes.set_title(literal(title), fontsize=10)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.25)


def accuracy_matrices(matrices: Mapping[str, ArrayLike], unit: str, lowest: float) -> Figure:
    """Draw each method's accuracy on each lesson or task (columns) after each (rows)."""
    figure, each_axes = panels(len(matrices), width=2.7, height=2.7)
    for axes, (name, matrix) in zip(each_axes, matrices.items(), strict=True):
        image = axes.imshow(np.asarray(matrix, float), cmap="Blues", vmin=lowest, vmax=1)
        axes.set_title(literal(textwrap.fill(name, 32)), fontsize=9)
        axes.set(xlabel=f"{unit} tested", ylabel=f"after {unit}", xticks=[], yticks=[])
    figure.colorbar(image, ax=each_axes, shrink=0.5)
    return figure


def add_legend(figure: Figure) -> None:
    """Add one legend for all the panels, below them."""
    handles, names = figure.axes[0].get_legend_handles_labels()
    columns = max(1, int(figure.get_figwidth() // 2.8))
    figure.set_figheight(figure.get_figheight() + 0.22 * -(-len(names) // columns))
    figure.legend(handles, names, loc="outside lower center", ncols=columns, fontsize=8)
