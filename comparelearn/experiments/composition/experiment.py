"""Config `composition`: generate pairs of words, and edit images, with each editor."""

import functools
import time
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
import pydantic

from comparelearn import metrics
from comparelearn.arrays import Bools, Floats
from comparelearn.errors import ComparelearnError
from comparelearn.experiments.base import Experiment, Findings
from comparelearn.experiments.composition import editors, questions, sections
from comparelearn.experiments.datasets import Dataset, Split, load_dataset
from comparelearn.experiments.session import Session
from comparelearn.experiments.trial import TrialContext
from comparelearn.learners import Resources
from comparelearn.learners.neural import NeuralSettings
from comparelearn.logic import YES

MethodName: TypeAlias = Literal["orthogonal", "one-attribute", "decoders", "text-arithmetic"]
_SHOWN = 5


class CompositionExperiment(Experiment):
    methods: Annotated[list[MethodName], pydantic.Field(min_length=1)]
    attributes: list[str] | None = None
    validation: bool = False
    heads: NeuralSettings = NeuralSettings()
    decoder_steps: pydantic.PositiveInt = 1000

    def run(self, session: Session) -> Findings:
        splits = "train", ["novel"]
        data = load_dataset(session, self.data, self.attributes, splits, self.validation)
        if not data.train.paths:
            raise ComparelearnError("Composing shows images, so it cannot use a file of features.")
        if len(data.train.examples.labels.vocabulary.attributes) < 2:
            raise ComparelearnError("Composing words needs at least two attributes.")
        key = data.digest, self.heads.model_dump(), self.decoder_steps
        trials = [
            ([key, name, seed], (name, seed))
            for seed in self.seeds
            for name in dict.fromkeys(self.methods)
        ]
        results = list(session.once_each(functools.partial(self._trial, data), trials))
        runs = [result["run"] for result in results]
        return Findings(runs, data.description, sections.sections(results, data))

    def _editor(self, name: MethodName, data: Dataset, resources: Resources) -> editors.Editor:
        train = data.train.examples
        if name == "decoders":
            return editors.Decoders(train, resources, self.heads, self.decoder_steps)
        if name == "text-arithmetic":
            return editors.TextArithmetic(train, resources)
        return editors.Orthogonal(train) if name == "orthogonal" else editors.OneAttribute(train)

    def _trial(
        self, data: Dataset, trial: tuple[MethodName, int], context: TrialContext
    ) -> dict[str, Any]:
        name, seed = trial
        start = time.perf_counter()
        resources = Resources(seed, context.encode_texts, context.progress)
        editor = self._editor(name, data, resources)
        seconds = round(time.perf_counter() - start, 2)
        measured, hits = {}, {}
        for split_name, split in data.tests.items():
            edited, edit_hits = _edit(editor, split)
            generated, pair_hits = _generate(editor, data.train, split)
            measured[split_name] = {"editing": edited, "generating": generated}
            hits[split_name] = {"edits": edit_hits, "pairs": pair_hits}
        run = {"method": name, "variant": "default", "seed": seed, "parameters": editor.parameters}
        return {"run": run | {"seconds": seconds, "splits": measured}, "hits": hits}


def _first_is_right(scores: Floats, right: Bools) -> Bools:
    """(queries, gallery) -> (queries,). A tie with a wrong image is a miss."""
    best_right, best_wrong = (
        np.where(mask, scores, -np.inf).max(axis=1) for mask in (right, ~right)
    )
    return np.asarray(best_right > best_wrong)


def _edit(editor: editors.Editor, split: Split) -> tuple[dict[str, float], list[Any]]:
    """-> by attribute, how often the image nearest to an edit is right; and edits for the report.

    Those are one for each attribute: the source row, the old and the new word, the top rows, and
    whether each of them is right.
    """
    verdicts, shown = {}, []
    for attribute, asked in questions.edits(split.examples.labels).items():
        scores = editor.edit(split.examples.features, asked.rows, asked.old, asked.new)
        scores[np.arange(len(scores)), asked.rows] = -np.inf
        verdicts[attribute] = _first_is_right(scores, asked.right)
        top = np.argsort(-scores[0])[:_SHOWN]
        shown.append([asked.rows[0], asked.old[0], asked.new[0], top, asked.right[0, top]])
    if not verdicts:
        return {}, []
    verdicts["all"] = np.concatenate(list(verdicts.values()))
    return {name: float(each.mean()) for name, each in verdicts.items()}, shown


def _generate(
    editor: editors.Editor, train: Split, test: Split
) -> tuple[dict[str, Any], list[Any]]:
    """Rank images for pairs of words. Withheld pairs are ranked among the training images too."""
    pairs, withheld = questions.compositions(train.examples.labels, test.examples.labels)
    if not len(pairs):
        return {}, []
    parts = [test.examples, train.examples] if withheld else [test.examples]
    gallery = {
        layer: np.vstack([part.features[layer] for part in parts]) for layer in parts[0].features
    }
    truth = np.vstack([part.labels.truth for part in parts]) == YES
    scores, right = editor.generate(pairs, gallery), truth[:, pairs].all(axis=2).T
    measured = {
        "pairs": len(pairs),
        "withheld": withheld,
        "first": float(_first_is_right(scores, right).mean()),
        "map": metrics.mean_average_precision(scores.T, right.T),
        "chance": float(right.mean()),
    }
    tops = np.argsort(-scores[:2], axis=1)[:, : _SHOWN + 1]
    return measured, [[pairs[n], top, right[n, top]] for n, top in enumerate(tops)]
