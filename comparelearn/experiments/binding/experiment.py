"""Config `binding`: teach colours and shapes on single objects, and ask for both in scenes."""

import json
import random
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pydantic
from sklearn.metrics import average_precision_score

from comparelearn import Workspace
from comparelearn.api.examples import unpack_bundle
from comparelearn.arrays import Bools, Floats
from comparelearn.engine.context import Context
from comparelearn.experiments.base import Experiment, Findings, Run
from comparelearn.experiments.binding import sections
from comparelearn.experiments.binding.methods import MethodName, Scorer, searching, sentence
from comparelearn.experiments.binding.scenes import Images, Pair, Scenes
from comparelearn.experiments.report import Gallery
from comparelearn.experiments.session import Session
from comparelearn.store import Store
from comparelearn.utils.cache import digest
from sola_data.arrangements import scene_of

_ATTRIBUTES = "color", "shape"


class BindingExperiment(Experiment):
    methods: Annotated[list[MethodName], pydantic.Field(min_length=1)]
    scenes: Annotated[int, pydantic.Field(ge=10, le=10_000)] = 600
    examples: Annotated[int, pydantic.Field(ge=40)] = 600
    """The most images of single objects to teach from."""
    negations: pydantic.PositiveInt = 50
    """The number of queries such as `red cube and not blue sphere`."""
    validation: bool = False
    """Compose the scenes from the validation images, in place of the test images."""

    def run(self, session: Session) -> Findings:
        source = Path(self.data) if self.data else unpack_bundle(session.out / "images")
        images = Images.under(source)
        objects = images.validation if self.validation else images.test
        folder = session.out.resolve() / f"workspace-{digest(session.backbone)}"
        workspace = Workspace(
            folder,
            backbone=session.backbone,
            device=self.device,
            precision=self.precision,
            progress=session.progress,
        )
        context = Context(Store(folder), None, self.device, session.progress)
        runs: list[Run] = []
        galleries: list[Gallery] = []
        for seed in self.seeds:
            into = folder.with_name("scenes") / digest([*map(str, objects)], seed, self.scenes)
            scenes = Scenes.compose(objects, self.scenes, seed, into, session.progress)
            examples = random.Random(seed).sample(
                images.examples, min(self.examples, len(images.examples))
            )
            _prepare(workspace, scenes, examples)
            for name in dict.fromkeys(self.methods):
                scorer = (
                    sentence(context, scenes)
                    if name == "sentence"
                    else searching(workspace, scenes, name)
                )
                runs.append(self._measure(name, seed, scorer, scenes))
            galleries = galleries or sections.galleries(workspace, scenes)
        about = (
            f"Taught on {len(examples):,} single objects, and asked on {self.scenes:,} scenes that "
            f"are composed from {len(objects):,} other images: "
            + (f"those of {source}." if self.data else "the bundled SOLA-style renders, not SOLA.")
        )
        return Findings(runs, about, sections.sections(runs, galleries))

    def _measure(self, name: str, seed: int, scorer: Scorer, scenes: Scenes) -> Run:
        pairs = scenes.pairs()
        scores = [scorer(pair, None) for pair in pairs]
        truth = [scenes.show(*pair) for pair in pairs]
        negations = _negations(scenes, self.negations, seed)
        shapes = np.array([*map(sections.shape_name, scenes.sizes)])
        figures: dict[str, Any] = {
            "map": _mean_precision(scores, truth),
            "among_both_words": _mean_precision(
                scores, truth, [scenes.show(color) & scenes.show(shape) for color, shape in pairs]
            ),
            "and_not": _mean_precision(
                [scorer(wanted, absent) for wanted, absent in negations],
                [scenes.show(*wanted) & ~scenes.show(*absent) for wanted, absent in negations],
            ),
            "by_picture": {
                shape: _mean_precision(scores, truth, [shapes == shape] * len(pairs))
                for shape in sorted({*shapes.tolist()})
            },
        }
        return {"method": name, "variant": "default", "seed": seed, "splits": {"scenes": figures}}


def _prepare(workspace: Workspace, scenes: Scenes, examples: list[Path]) -> None:
    """Leave the workspace with these scenes indexed, and these examples taught, and no others."""
    for attribute in {each.attribute for each in workspace.concepts()}:
        workspace.forget(attribute)
    workspace.index(scenes.folder)
    if workspace.status().images > len(scenes.paths):
        workspace.drop(scenes.folder.parent)
        workspace.index(scenes.folder)
    table = scenes.folder.with_suffix(".jsonl")
    rows = (
        {"file": str(each), **{name: getattr(scene_of(each), name) for name in _ATTRIBUTES}}
        for each in examples
    )
    table.write_text("\n".join(map(json.dumps, rows)))
    workspace.teach(labels=table)


def _negations(scenes: Scenes, count: int, seed: int) -> list[tuple[Pair, Pair]]:
    """Pairs of objects that some scene shows together, so that the NOT has something to exclude."""
    together = {
        ((a.scene.color, a.scene.shape), (b.scene.color, b.scene.shape))
        for objects in scenes.objects
        for a in objects
        for b in objects
    }
    possible = sorted((a, b) for a, b in together if (scenes.show(*a) & ~scenes.show(*b)).any())
    return random.Random(seed).sample(possible, min(count, len(possible)))


def _mean_precision(
    scores: list[Floats], truth: list[Bools], among: list[Bools] | None = None
) -> float | None:
    """The mean average precision of the queries that are true of some scene `among` theirs."""
    among = among or [np.ones_like(each) for each in truth]
    found = [
        average_precision_score(true[rows], each[rows])
        for each, true, rows in zip(scores, truth, among, strict=True)
        if true[rows].any()
    ]
    return float(np.mean(found)) if found else None
