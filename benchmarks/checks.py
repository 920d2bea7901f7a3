"""Measure how often the intervals of `check` hold the truth, and how wide they are.

    python -m benchmarks.checks DATA [--validation]

A simulated user answers about 100 of a set's test images, for each word as typed and as taught
from five likes. The larger libraries repeat those images, with a little noise on their scores.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from benchmarks.labelled import RENDERS, Labelled, Library, report
from benchmarks.options import data_parser
from comparelearn import Check, Workspace
from comparelearn.arrays import Bools, Floats
from comparelearn.engine.check.survey import Figures, Survey

ANSWERS = 100

_RARE = 0.05
_LIBRARIES = {"20 times larger": (20, 20), "a twentieth as common": (2, 40)}
"""How often each true image is repeated, and each other one."""
_NOISE = 0.15


class Trial(NamedTuple):
    is_rare: bool
    holds: dict[str, bool]
    precision_width: float | None
    count_width: float
    plain_width: float
    """That of the count, from a plain random sample."""


def judged(found: Check | Figures, truth: Bools, is_hit: Bools, seed: int) -> Trial:
    total, hits, true_hits = truth.sum(), is_hit.sum(), (truth & is_hit).sum()
    truths = {"count": (found.matches, total), "recall": (found.recall, true_hits / total)}
    truths |= {"precision": (found.precision, true_hits / hits)} if hits else {}
    return Trial(
        bool(truth.mean() < _RARE),
        {name: own.low <= value <= own.high for name, (own, value) in truths.items()},
        found.precision.high - found.precision.low if hits else None,
        found.matches.high - found.matches.low,
        plain_width(truth, seed),
    )


def plain_width(truth: Bools, seed: int) -> float:
    """Of Wilson's interval for the count, with the correction for a finite population."""
    if (images := len(truth)) <= ANSWERS:
        return 0.0
    share = np.random.default_rng(seed).choice(truth, ANSWERS, replace=False).mean()
    size, z = ANSWERS * (images - 1) / (images - ANSWERS), 1.96
    spread = np.sqrt(share * (1 - share) / size + (z / size / 2) ** 2)
    return float(images * 2 * z * spread / (1 + z**2 / size))


def trials(data: Labelled, seeds: int, enlarge: bool = True) -> Iterator[tuple[str, Trial]]:
    """Each trial, with the name of its library. An image without a label counts as no match."""
    paths = data.test.paths.tolist()
    for is_taught in (False, True):
        names = {word: word for word in data.words}
        workspace = data.taught(5, 0, 0, names) if is_taught else data.workspace()
        for number, word in enumerate(data.words):
            truth, chances = data.test.truth[word] == 1, _chances(workspace, word, paths)
            answers = dict(zip(paths, truth.tolist(), strict=True))
            for seed in range(number * seeds, (number + 1) * seeds):
                found = workspace.check(word, answers=answers, count=ANSWERS, seed=seed)
                yield "as it is", judged(found, truth, chances >= 0.5, seed)
                for name, repeats in _LIBRARIES.items() if enlarge else ():
                    yield name, _enlarged(chances, truth, repeats, seed)


def summary(found: list[Trial]) -> dict[str, float]:
    figures = {
        f"holds {name}": float(
            np.mean([each.holds[name] for each in found if name in each.holds] or 1)
        )
        for name in ("count", "precision", "recall")
    }
    widths = [each.precision_width for each in found if each.precision_width is not None]
    ours, plain = np.sum([each[-2:] for each in found], axis=0)
    return figures | {
        "precision's width": float(np.mean(widths or 0)),
        "count's width": ours / (plain or 1),
    }


def _chances(workspace: Workspace, query: str, paths: list[str]) -> Floats:
    hits = workspace.iter_search(query, threshold=0, boxes=False)
    found = {str(hit.path): hit.probability for hit in hits}
    return np.array([found[path] for path in paths])


def _enlarged(chances: Floats, truth: Bools, repeats: tuple[int, int], seed: int) -> Trial:
    rng, copies = np.random.default_rng(seed), np.where(truth, *repeats)
    scores = np.repeat(logit(chances.clip(1e-12, 1 - 1e-12)), copies)
    scores += rng.normal(0, _NOISE, len(scores))
    order = np.argsort(-scores)
    scores, truth, nothing = (
        scores[order],
        np.repeat(truth, copies)[order],
        np.zeros(len(order), int),
    )
    survey = Survey(scores, 0.5, rng.standard_exponential(len(order)), nothing)
    asked = survey.sample(ANSWERS, nothing != 0)
    return judged(survey.figures(asked, truth[asked], seed)[0], truth, scores >= 0, seed)


def main() -> None:
    parser = data_parser(__doc__, validation=True)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--sets", nargs="+")
    options = parser.parse_args()
    logging.getLogger("comparelearn").setLevel(logging.ERROR)
    library, groups = Library.open(options.data, options.backbone), defaultdict(list)
    for name in options.sets or [each for each in library.names() if each != RENDERS]:
        for size, trial in trials(Labelled(library, name, options.validation), options.seeds):
            for group in ("all", "rare" if trial.is_rare else "common", f"set {name}"):
                groups[size, group].append(trial)
    for (size, group), found in sorted(groups.items()):
        report(f"{size}, {group} ({len(found)})", summary(found))


if __name__ == "__main__":
    main()
