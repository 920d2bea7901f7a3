"""The report's figures: each concept's axes, latents with and without pooling, and edits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from comparelearn.arrays import Floats
from comparelearn.experiments.multitask.editing import Edit, EditTest
from comparelearn.experiments.multitask.readout import Readout
from comparelearn.experiments.multitask.targets import Target
from comparelearn.experiments.plots import literal, panels
from comparelearn.experiments.report import Gallery, Picture, Plot, Section

_MAX_POINTS = 1500
_MAX_CONCEPTS = 8
_EDITS_IN_A_ROW = 7


@dataclass(frozen=True)
class ShownRun:
    """One run, on the split that is shown."""

    title: str
    readout: Readout
    latents: Floats


def sections(
    shown: Sequence[ShownRun], test: EditTest, picture: Callable[[int], str | Image.Image]
) -> list[Section]:
    """Make the report's sections of figures. The axes and the edits are those of the last run."""
    main, targets = shown[-1], dict(list(test.targets.items())[:_MAX_CONCEPTS])
    rows = [[_edit_row(main, test, e, picture) for e in _examples(test, name)] for name in targets]
    return [
        Section(
            "Each concept's axes",
            "Held-out images on the axes of each concept. A number is drawn against its label. Of "
            "several axes, the plot shows the plane in which they vary most.",
            [Plot.of(main.title, _own_axes(main, targets))],
        ),
        Section(
            "Collapsed and expanded",
            "In a shared latent all concepts compete for the same distances, so its leading plane "
            "may mix them, and directions must be fitted to separate them. In a pooled latent each "
            "has axes of its own. A class is drawn along the leading one of its axes.",
            [Plot.of("The latents", _side_by_side(shown, targets))],
        ),
        Section(
            "Edits",
            f"By {main.title}. Each row starts with a held-out image. The others are the real "
            "images nearest to its latent after one concept is adjusted, with their own labels."
            if any(rows)
            else "No two held-out images differ in just one concept, so no edit can be tested.",
            [galleries[0] for galleries in rows if galleries],
            [gallery for galleries in rows for gallery in galleries[1:]],
        ),
    ]


def _own_axes(shown: ShownRun, targets: Mapping[str, Target]) -> Figure:
    figure, all_axes = panels(len(targets))
    for axes, (name, target) in zip(all_axes, targets.items(), strict=True):
        coordinates = shown.readout.coordinates(shown.latents, name)
        points, count = _leading_plane(coordinates), coordinates.shape[1]
        if count == 1:
            points = np.column_stack([_colours(target), coordinates])
            axes.set(xlabel="class" if target.is_class else "label", ylabel="coordinate")
        _scatter(axes, points, target)
        axes.set_title(literal(f"{name}: {count} {'axis' if count == 1 else 'axes'}"), fontsize=10)
    return figure


def _side_by_side(shown: Sequence[ShownRun], targets: Mapping[str, Target]) -> Figure:
    names = list(targets)
    rows = [(each, True) for each in shown if not each.readout.has_own_axes or len(names) == 1]
    rows += [(each, False) for each in shown if len(names) > 1]
    figure = Figure(figsize=(max(2.4 * len(names), 7), 2.9 * len(rows)), layout="constrained")
    strips = figure.subfigures(len(rows), squeeze=False)[:, 0]
    for strip, (each, is_whole) in zip(strips, rows, strict=True):
        whose = "its own axes" if each.readout.has_own_axes else "fitted axes"
        strip.suptitle(f"{each.title}, on {'its leading plane' if is_whole else whose}")
        all_axes = strip.subplots(1, len(names), squeeze=False)[0]
        for axes, name, other in zip(all_axes, names, [*names[1:], names[0]], strict=True):
            if is_whole:
                points = _leading_plane(each.latents)
            else:
                planes = (each.readout.coordinates(each.latents, n) for n in (name, other))
                points = np.column_stack([_leading_plane(plane)[:, 0] for plane in planes])
                axes.set(xlabel=literal(name), ylabel=literal(other))
            _scatter(axes, points, targets[name])
            axes.set(xticks=[], yticks=[])
            axes.set_title(literal(f"coloured by {name}"), fontsize=9)
    return figure


def _leading_plane(points: Floats) -> Floats:
    """(images, width) -> (images, 2)"""
    offsets = np.pad(points - points.mean(axis=0), ((0, 0), (0, 1)))
    return np.asarray(offsets @ np.linalg.eigh(offsets.T @ offsets).eigenvectors[:, :-3:-1])


def _colours(target: Target) -> Floats:
    return target.values if target.is_class else target.values[:, 0]


def _scatter(axes: Axes, points: Floats, target: Target) -> None:
    rows = np.random.default_rng(0).permutation(len(points))[:_MAX_POINTS]
    (across, up), values = points[rows].T, _colours(target)[rows]
    if not target.is_class:
        axes.scatter(across, up, c=values, s=5, linewidths=0, cmap="viridis")
        return
    palette = np.array(matplotlib.color_sequences["tab10"])
    axes.scatter(across, up, c=palette[values.astype(int) % len(palette)], s=5, linewidths=0)


def _examples(test: EditTest, concept: str) -> list[list[Edit]]:
    """Choose up to three rows of edits to show, by the variety of labels and not by success."""
    values, rows = test.targets[concept].values, []
    for edit in test.edits[concept]:
        donors = test.donors(concept, edit.source)
        donors = donors[np.unique(values[donors], axis=0, return_index=True)[1]]
        spread = np.unique(np.linspace(0, len(donors) - 1, _EDITS_IN_A_ROW).round().astype(int))
        rows.append([Edit(concept, edit.source, int(donor)) for donor in donors[spread]])
    return sorted(rows, key=len, reverse=True)[:3]


def _edit_row(
    shown: ShownRun,
    test: EditTest,
    edits: Sequence[Edit],
    picture: Callable[[int], str | Image.Image],
) -> Gallery:
    def labels(row: int) -> str:
        return "\n".join(f"{k} {each.show(each.values[row])}" for k, each in test.targets.items())

    concept, source = edits[0].concept, edits[0].source
    target = test.targets[concept]
    pictures = [Picture.of(picture(source), f"source\n{labels(source)}")]
    for edit in edits:
        found = test.retrieve(shown.readout.algebra, shown.latents, edit)
        label = f"to {target.show(target.values[edit.donor])}\n{labels(found)}"
        pictures.append(Picture.of(picture(found), label, bool(test.right(edit)[found])))
    return Gallery(f"Adjusting {concept}", pictures)
