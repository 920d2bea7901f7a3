"""Fit the curves that turn a typed phrase's evidence into a probability, for one backbone.

    python -m benchmarks.text_curves DATA [--backbone NAME] [--write] [--test]

They are fitted on the training rows alone. The printed figures score each word by curves that were
fitted without it or its noun, on the training rows or with `--test` on the test rows. `--write`
replaces the package's data for that backbone.
"""

import copy
import functools
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.optimize
from PIL import Image, ImageFilter
from scipy.special import expit

from benchmarks.labelled import Labelled, Library, Split, report
from benchmarks.options import data_parser
from benchmarks.scorecard import questions
from benchmarks.scorecard.lines import Answer, Line
from comparelearn import backbones
from comparelearn.arrays import FINAL, REGIONS, Features, Floats, unit_rows
from comparelearn.engine.context import Context
from comparelearn.logic import english
from comparelearn.scoring.projections import Exact
from comparelearn.scoring.text import fitted, values
from comparelearn.scoring.text.evidence import Word
from comparelearn.scoring.text.phrases import (
    FIRST_GUESS,
    WORD,
    Curves,
    ScoredPhrase,
    in_index,
)
from comparelearn.scoring.text.reader import TextReader
from comparelearn.scoring.text.siblings import fixed_prompts
from comparelearn.scoring.text.vocabulary import Everyday
from comparelearn.store import Store
from comparelearn.utils.progress import silent

CLIP_PROMPTS = "a photo of {}", "{}", "a photo containing {}.", "itap of a {}."
"""The papers' CLIP gains from more, and reads them quickly. The last is from its own prompts."""

_SETS_OF_WORDS = {"voc": 1.0, "scenery": 4.0, "garments": 1.0}
"""Each with the weight of one of its images. The scenery has few, and most of the broad words."""
_SETS_OF_VALUES = "grocery", "trashnet", "set_cards", "renders"
_NOT_THERE = "walrus", "harp", "telescope", "tornado", "croissant", "xkcdq", "frumble zib", "987654"
"""Other texts than the scorecard's absent things and nonsense."""
_COST_OF_A_MISS = 2.0
"""In false hits."""
_ODD_INDEXES = 0.1
"""The weight of a word's copies in a small index, and in one that mostly shows the word."""
_MOST_KINDS_IF_NARROW = 8
_FAINTEST_COLOUR = 3
_FOLDS, _RIDGE, _EDITED = 4, 1.0, 40


class Task(NamedTuple):
    group: str
    """The word or noun. A group is held out whole."""
    evidence: Floats
    truth: Floats
    weight: float = 1.0


def fit(tasks: Sequence[Task], rising: bool = False) -> list[float]:
    """A logistic regression. With `rising`, no weight but the bias is negative."""
    rows = np.vstack([np.column_stack([t.evidence, np.ones(len(t.truth))]) for t in tasks])
    truth = np.concatenate([t.truth for t in tasks])
    weights = np.concatenate([np.full(len(t.truth), t.weight) for t in tasks])
    rows, truth, weights = (each[~np.isnan(truth)] for each in (rows, truth, weights))
    weights = weights * np.where(truth == 1, _COST_OF_A_MISS, 1)

    def cost_and_gradient(curve: Floats) -> tuple[float, Floats]:
        log_odds, slopes = rows @ curve, np.append(curve[:-1], 0)
        cost = weights @ (np.logaddexp(0, log_odds) - truth * log_odds) + _RIDGE * slopes @ slopes
        return cost, (weights * (expit(log_odds) - truth)) @ rows + 2 * _RIDGE * slopes

    bounds = [(0 if rising else None, None)] * (rows.shape[1] - 1) + [(None, None)]
    best = scipy.optimize.minimize(
        cost_and_gradient, np.zeros(rows.shape[1]), jac=True, bounds=bounds
    )
    return [round(each, 4) for each in best.x.tolist()]


@functools.cache
def _is_grey(path: str) -> bool:
    with Image.open(path) as picture:
        return bool(np.ptp(np.asarray(picture.convert("RGB")), axis=2).mean() < _FAINTEST_COLOUR)


def _noun(text: str) -> str:
    first, last = text.split()[0], text.split()[-1]
    return english.singular(last) if first in values.NUMBERS else last


class Fitting:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.data = functools.cache(lambda name: Labelled(library, name))
        self.context = context = Context(
            Store(self.data("voc").workspace().folder), None, None, silent
        )
        prompts = CLIP_PROMPTS if context.name() == backbones.PAPERS_BACKBONE else fitted.PROMPTS
        vectors = fitted.everyday_vectors(context.encode_texts, prompts).astype(np.float16)
        fingerprint = context.text_encoder().fingerprint
        texts = fixed_prompts() if context.name() == backbones.DEFAULT_BACKBONE else []
        fixed = (
            dict(zip(texts, unit_rows(context.encode_texts(texts)), strict=True)) if texts else {}
        )
        self.unfitted = fitted.Fitted(
            fingerprint, fitted.words_digest(), prompts, {}, {}, vectors.astype(np.float32), fixed
        )
        self.reader = TextReader(context.encode_texts, self.unfitted)

    def features(self, name: str, paths: Sequence[str], regions: bool = True) -> Features:
        found = self.library.features_of(name, paths)
        return {layer: found[layer] for layer in [FINAL, *[REGIONS] * regions]}

    def training(self, name: str, regions: bool) -> tuple[Split, Features]:
        split = self.data(name).train
        return split, self.features(name, split.paths.tolist(), regions)

    def word_curves(self, regions: bool, without: Sequence[str] = ()) -> Curves:
        scored = [each for each in self._scored_words(regions) if each[0].group not in without]
        curves = {FIRST_GUESS: fit([t._replace(evidence=t.evidence[:, :2]) for t, _ in scored])}
        tasks = []
        for (group, scores, truth, weight), word in scored:
            order = np.random.default_rng(0).permutation(len(truth))
            true, false = (order[truth[order] == side] for side in (1, 0))
            odd = [np.append(true[:1], order[:15]), np.append(true, false[: len(true) // 4])]
            for rows, share in [(order, 1), *((each, _ODD_INDEXES) for each in odd if len(each))]:
                evidence = word.evidence(scores[rows], in_index(scores[rows], curves))
                tasks.append(Task(group, evidence, truth[rows], weight * share))
        return curves | {WORD: fit(tasks)}

    def value_curves(self, regions: bool, without: Sequence[str] = ()) -> Curves:
        by_kind = defaultdict(list)
        for text, features, truth in self._comparisons(regions):
            for kind, siblings in self.reader.parts(text)[1] if _noun(text) not in without else ():
                by_kind[kind].append(Task(text, siblings.evidence(Exact(features)), truth))
        return {kind: fit(tasks, rising=True) for kind, tasks in sorted(by_kind.items())}

    @functools.cache  # noqa: B019
    def _scored_words(self, regions: bool) -> list[tuple[Task, Word]]:
        found = []
        for name, weight in _SETS_OF_WORDS.items():
            split, features = self.training(name, regions)
            absent = dict.fromkeys(_NOT_THERE * (name == "voc"), np.zeros(len(split.paths)))
            for text, truth in (split.truth | absent).items():
                word = self.reader.word(text)
                found.append((Task(text, word.scores(Exact(features)), truth, weight), word))
        return found

    def _comparisons(self, regions: bool) -> Iterator[tuple[str, Features, Floats]]:
        """Texts, each with the images that have its noun and the truth of its value there."""
        voc, features = copy.copy(self.data("voc")), self.training("voc", regions)[1]
        voc.test, shows = voc.train, voc.train.truth
        for attribute in ("color", "material"):
            for text, truth in questions.value_and_noun(voc, attribute, least=0).items():
                yield text, features, np.where(shows[text.split()[1]] == 1, truth, np.nan)
        for text, truth in questions.two_of_a_noun(voc).items():
            yield text, features, truth
        for first, second in voc.train.pairs(voc.words):
            either = np.where(
                shows[first] + shows[second] > 0, shows[first] * shows[second], np.nan
            )
            yield f"{first} with a {second}", features, either
        for name in _SETS_OF_VALUES:
            split, own = self.training(name, regions)
            for word, truth in split.truth.items():
                if values.described(word, False).noun is None and word not in values.NUMBERS:
                    yield word, own, truth
        yield from self._edited_pictures(voc.train.paths.tolist())

    def _edited_pictures(self, paths: list[str]) -> Iterator[tuple[str, Features, Floats]]:
        """Photographs, of which a few are made grey, and a few blurred to some degree."""
        (folder := self.library.home / "edited").mkdir(exist_ok=True)
        rng, copies = np.random.default_rng(0), []
        for number, path in enumerate(paths[: 2 * _EDITED]):
            with Image.open(path) as picture:
                blur = ImageFilter.GaussianBlur(rng.uniform(1.5, 6))
                edited = picture.filter(blur) if number % 2 else picture.convert("L")
                edited.save(file := folder / f"{number}-{Path(path).stem}.png")
                copies.append(str(file))
        parts = [self.features(*each, False) for each in [("edited", copies), ("voc", paths)]]
        features = {FINAL: np.vstack([each[FINAL] for each in parts])}
        yield "black and white", features, np.array([*map(_is_grey, [*copies, *paths])], float)
        yield "blurry", features, np.append(np.arange(len(copies)) % 2, np.zeros(len(paths)))

    def report_held_out(self, on_test_rows: bool) -> None:
        words = sorted({task.group for task, _ in self._scored_words(True)})
        folds = [words[start::_FOLDS] for start in range(_FOLDS)]
        by_fold = [{**self.word_curves(True, f), **self.value_curves(True, f)} for f in folds]
        curves = {word: own for fold, own in zip(folds, by_fold, strict=True) for word in fold}
        for name in _SETS_OF_WORDS:
            data = self.data(name)
            split = data.test if on_test_rows else data.train
            features, everyday = self.features(name, split.paths.tolist()), Everyday.built_in()
            lines = defaultdict[str, Line](Line)
            for text in data.words:
                entry, readers = everyday.entry(text), {"every word": self.reader}
                if entry and len(everyday.with_kinds(entry)) <= _MOST_KINDS_IF_NARROW:
                    readers["narrow words"] = self.reader
                    readers["the same, not listed"] = TextReader(
                        self.context.encode_texts, self.unfitted, everyday.without(entry)
                    )
                for title, reader in readers.items():
                    found = ScoredPhrase(reader.word(text), [], curves[text], features).log_odds(
                        features
                    )
                    lines[title].add_answers(
                        {text: (Answer(found, expit(found)), split.truth[text])}
                    )
            (asked := copy.copy(data)).test = split
            described = {a: questions.value_and_noun(asked, a) for a in ("color", "material")}
            for title, own in (described | {"two": questions.two_of_a_noun(asked)}).items():
                for text, truth in own.items():
                    phrase = ScoredPhrase(*self.reader.parts(text), curves[_noun(text)], features)
                    found = phrase.log_odds(features)
                    lines[f"{title} and noun"].add_answers(
                        {text: (Answer(found, expit(found)), truth)}
                    )
            for title, line in lines.items():
                report(f"{name}, {title}", {n: line.figures()[n] for n in ("mAP", "F1")})


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--test", action="store_true")
    options = parser.parse_args()
    fitting = Fitting(Library.open(options.data, options.backbone))
    fitting.report_held_out(options.test)
    result = replace(
        fitting.unfitted,
        with_regions={**fitting.word_curves(True), **fitting.value_curves(True)},
        without_regions={**fitting.word_curves(False), **fitting.value_curves(False)},
    )
    fields = {
        name: value for name, value in vars(result).items() if name not in ("vectors", "fixed")
    }
    print(
        text := re.sub(
            r"\[[^][]*\]", lambda m: " ".join(m[0].split()), json.dumps(fields, indent=2)
        )
    )
    if options.write:
        stem = fitting.context.name().replace("/", "-")
        (fitted.FOLDER / f"{stem}.json").write_text(f"{text}\n")
        np.save(fitted.FOLDER / f"{stem}.npy", result.vectors.astype(np.float16))
        if result.fixed:
            fixed = np.array([*result.fixed.values()], np.float16)
            np.save(fitted.FOLDER / f"{stem}{fitted.FIXED_SUFFIX}", fixed)


if __name__ == "__main__":
    main()
