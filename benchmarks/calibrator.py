"""Fit the default model's calibrator, on random lessons from the training rows of every data set.

    python -m benchmarks.calibrator DATA [--write] [--check]

One calibrator serves all backbones, since it reads only standardised scores. It is fitted on the
default backbone and `fast`, stage by stage. `--check` also scores each set by a calibrator that was
fitted without it. `--write` replaces the package's data.
"""

import contextlib
import functools
import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_softmax

from benchmarks import worlds
from benchmarks.labelled import Library, mean_figures, report
from benchmarks.lessons import MOST_ASKED, Lesson, Lessons
from benchmarks.options import data_parser
from benchmarks.processes import one_thread_processes
from comparelearn import metrics
from comparelearn.arrays import Bools, Floats, log_sum_exp
from comparelearn.scoring.discriminant import calibrator
from comparelearn.scoring.discriminant.attribute import Stack
from comparelearn.scoring.discriminant.calibrator import Stage, Summary
from comparelearn.scoring.discriminant.fitting import PRESENCE, Fit
from comparelearn.scoring.discriminant.linear import Terms
from comparelearn.scoring.discriminant.settings import DiscriminantSettings

_LESSONS, _STEPS, _BATCH, _HIDDEN = 560, 2500, 192, 48
_WORDS_OF_A_LESSON = 3
_MADE_UP, _LESSONS_OF_A_WORLD = "made up", 4
_RATE, _DECAY, _NOISE = 0.006, 0.3, 0.08
_COST_OF_A_MISS, _SHARPNESS, _LEAST_RECALL = 1.2, 2.0, 0.6
_LOG_LOSS, _RANKING, _BELOW_THE_NAME, _LOW_RECALL = 0.5, 0.5, 2.5, 1.0
"""The weights of the loss's parts, beside 1 for the F1 that is lost."""


class Case(NamedTuple):
    """One word of one lesson, at one stage. The arrays of images are padded."""

    summary: Summary
    evidence: Any
    """(images, kinds)"""
    truth: Any
    weights: Any
    log_choice: Any
    """The log-probability of the word, given that the image has any of the attribute's values."""
    f1_of_name: Any
    is_last_stage: Any


class _Stop(Exception):
    """The later stages are not fitted yet."""


@functools.cache
def _of_data_set(library: Library, name: str) -> Lessons:
    return Lessons(worlds.of_data_set(library, name))


def _lessons(library: Library, name: str, seeds: range) -> Iterator[Lesson]:
    if name != _MADE_UP:
        yield from map(_of_data_set(library, name).lesson, seeds)
        return
    for seed in seeds:  # Each library has other worlds.
        made_up = Lessons(worlds.made_up(int(library.features, 16) + seed))
        yield from (
            made_up.lesson(_LESSONS_OF_A_WORLD * seed + n) for n in range(_LESSONS_OF_A_WORLD)
        )


def _fitted(lesson: Lesson, stages: Sequence[Stage]) -> tuple[list[Any], Floats | None]:
    """Fit as far as the stages go. -> each stage's summary and evidence, and any final log-odds."""
    seen: list[Any] = []

    def calibrate(stage: int, summary: Summary, kinds: list[Terms]) -> tuple[Floats, Floats]:
        seen.append((summary, kinds))
        if stage < len(stages):
            return stages[stage](summary)
        if stage < PRESENCE:
            raise _Stop
        return np.ones((1, 3)), np.zeros(1)

    with contextlib.suppress(_Stop):
        fit = Fit(lesson.examples, DiscriminantSettings(), calibrate)
        return seen, Stack([fit.fitted()]).scores(lesson.searched)
    return seen, None


def _scores(terms: Terms, lesson: Lesson) -> Floats:
    found = terms(lesson.searched)
    return np.broadcast_to(found, (len(lesson.truth), found.shape[-1]))


def _passed_by_names(lesson: Lesson) -> Bools:
    if not (names := lesson.examples.names):
        return np.zeros(lesson.truth.shape, bool)
    return Terms.of_names([*names.values()], lesson.searched)(lesson.searched) > 0


def _f1(passes: Any, truth: Any, weights: Any) -> Any:
    """Over the last axis, in numpy or torch."""
    return 2 * (weights * passes * truth).sum(-1) / ((weights * (passes + truth)).sum(-1) + 1e-9)


def _words(lesson: Lesson) -> list[int]:
    answerable = np.flatnonzero((lesson.truth * lesson.weights).any(axis=0))
    return [*np.random.default_rng(len(lesson.examples)).permutation(answerable)][
        :_WORDS_OF_A_LESSON
    ]


def _cases(lesson: Lesson, stages: Sequence[Stage]) -> list[Case]:
    if len(stages) == PRESENCE and lesson.examples.collection is None:
        return []  # The examples take the last stage's place.
    seen, log_odds = _fitted(lesson, stages)
    (summary, kinds), named = seen[-1], _passed_by_names(lesson)
    found = []
    if log_odds is None:
        evidence, log_choice = np.stack([_scores(k, lesson) for k in kinds], -1), 0 * lesson.truth
    else:
        detected, nearness = (_scores(each, lesson) for each in kinds)
        evidence = np.hstack([log_sum_exp(detected), np.minimum(nearness, 0)])[:, np.newaxis]
        log_choice = log_softmax(log_odds, axis=1)
    for word in _words(lesson):
        own = word if log_odds is None else 0
        images = evidence[:, own], *(each[:, word] for each in (*lesson[-2:], log_choice))
        lack = 0, MOST_ASKED - len(evidence)
        padded = [np.pad(each, [lack, (0, 0)][: each.ndim]).astype(np.float32) for each in images]
        f1 = _f1(named[:, word], *images[1:3])
        own_summary = Summary(*(each[own] for each in summary))
        found.append(Case._make([own_summary, *padded, f1, log_odds is not None]))
    return found


def _figures(lesson: Lesson, stages: Sequence[Stage]) -> list[tuple[str, dict[str, float]]]:
    _, log_odds = _fitted(lesson, stages)
    assert log_odds is not None
    log_chances = log_softmax(np.pad(log_odds, ((0, 0), (0, 1))), axis=1)
    named, found = _passed_by_names(lesson), []
    for word in _words(lesson):
        truth, weights = lesson.truth[:, word], lesson.weights[:, word]
        f1 = _f1(log_chances[:, word] > np.log(0.5), truth, weights)
        of_name = _f1(named[:, word], truth, weights)
        precision = metrics.average_precision(
            log_chances[weights > 0, word], truth[weights > 0] > 0
        )
        figures = {
            "mAP": precision,
            "F1": f1,
            "name's F1": of_name,
            ".15 below": f1 < of_name - 0.15,
        }
        found.append((lesson.kind, figures))
    return found


def _on_lessons(
    work: Any, library: Library, stages: Mapping[str, Sequence[Stage]], seeds: range
) -> dict[str, list[Any]]:
    logging.getLogger("comparelearn").setLevel(logging.ERROR)
    return {
        name: [each for lesson in _lessons(library, name, seeds) for each in work(lesson, own)]
        for name, own in stages.items()
    }


def fit_stage(cases: Sequence[Case], steps: int) -> Stage:
    import torch

    def tensor(parts: Sequence[Any]) -> torch.Tensor:
        return torch.tensor(np.array(parts), dtype=torch.float32)

    torch.manual_seed(0)
    summaries, *rest = zip(*cases, strict=True)
    statistics, landmarks, *of_kinds = map(tensor, zip(*summaries, strict=True))
    tensors = [*map(tensor, rest)]
    centre, scale = statistics.mean(0), statistics.std(0) + 0.1
    hidden = 0.05 * torch.randn(statistics.shape[1] + 1, _HIDDEN)
    output = 0.01 * torch.randn(_HIDDEN + 1, 3 + sum(landmarks.shape[1:]))
    stage = Stage(hidden.requires_grad_(), output.requires_grad_())
    optimiser = torch.optim.AdamW(stage, _RATE, weight_decay=_DECAY)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        rows = torch.randint(len(cases), (_BATCH,))
        inputs = (statistics[rows] - centre) / scale
        inputs += _NOISE * torch.randn_like(inputs)
        summary = Summary._make([inputs, *(each[rows] for each in (landmarks, *of_kinds))])
        weights, biases = stage(summary, torch)
        evidence, *labels = (each[rows] for each in tensors)
        optimiser.zero_grad()
        _loss((evidence @ weights[..., None])[..., 0] + biases[:, None], *labels).backward()
        torch.nn.utils.clip_grad_norm_(stage, 1.0)
        optimiser.step()
        schedule.step()
    slopes = hidden[:-1] / scale[:, None]
    on_raw = torch.vstack([slopes, hidden[-1] - centre @ slopes])
    return Stage(*(each.detach().double().numpy().round(4) for each in (on_raw, output)))


def _fit_without(left_out: str, cases: Mapping[str, list[Case]], steps: int) -> Stage:
    return fit_stage([each for name in cases if name != left_out for each in cases[name]], steps)


def _loss(
    log_odds: Any, truth: Any, weights: Any, log_choice: Any, f1_of_name: Any, is_last: Any
) -> Any:
    """A smooth F1 places the threshold, the log loss keeps the probabilities honest, and a smooth
    precision at each true image orders them. F1 alone would give up most of a word's images for a
    small gain in precision, so at the last stage low recall costs more."""
    import torch
    from torch.nn.functional import softplus

    if log_choice.any():
        against = torch.log(1e-12 - torch.expm1(log_choice))
        log_odds = log_choice - torch.logaddexp(against, -log_odds)
    passes = torch.sigmoid(_SHARPNESS * log_odds)
    f1 = _f1(passes, truth, weights)
    losses = softplus(log_odds * (1 - 2 * truth)) * (1 + (_COST_OF_A_MISS - 1) * truth)
    true, every = (weights * truth).sum(1), weights.sum(1)
    log_loss = (weights * losses).sum(1) / ((true + 1) * torch.log(1 + every / true))
    below = (f1_of_name - 0.03 - f1).relu()
    of_false = (log_odds + torch.log(weights * (1 - truth) + 1e-30)).logsumexp(1) - torch.log(true)
    outranked = (weights * truth * torch.sigmoid(of_false[:, None] - log_odds)).sum(1) / true
    parts = _LOG_LOSS * torch.log1p(log_loss), _RANKING * outranked, _BELOW_THE_NAME * below
    missed = (_LEAST_RECALL - (weights * truth * passes).sum(1) / true).relu()
    return sum(parts, 1 - f1 + _LOW_RECALL * is_last * missed).mean()


def _report(title: str, by_set: Mapping[str, list[tuple[str, dict[str, float]]]]) -> None:
    groups = defaultdict(list)
    for name, found in by_set.items():
        for kind, figures in found:
            groups[0, name].append(figures)
            groups[1, kind].append(figures)
    for (_, label), results in sorted(groups.items()):
        report(f"{title}: {label}", mean_figures(results))


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--lessons", type=int, default=_LESSONS, help="for each set and backbone")
    parser.add_argument("--steps", type=int, default=_STEPS)
    options = parser.parse_args()
    backbones = [options.backbone] if options.backbone else [None, "fast"]
    libraries = [Library.open(options.data, each) for each in backbones]
    names, seeds = [*libraries[0].names(), _MADE_UP], range(options.lessons)
    with contextlib.ExitStack() as stack:
        # Each backbone has its own process, which keeps its features from stage to stage.
        pools = [stack.enter_context(one_thread_processes(1)) for _ in libraries]

        def gathered(*arguments: Any) -> dict[str, list[Any]]:
            work, *rest = arguments
            jobs = zip(pools, libraries, strict=True)
            futures = [pool.submit(_on_lessons, work, library, *rest) for pool, library in jobs]
            return {n: [each for f in futures for each in f.result()[n]] for n in rest[0]}

        stages: list[Stage] = []
        cases: list[dict[str, list[Case]]] = []
        for number in range(PRESENCE + 1):
            cases.append(gathered(_cases, dict.fromkeys(names, stages), seeds))
            print(f"Stage {number}: {sum(map(len, cases[-1].values()))} words", flush=True)
            stages.append(_fit_without("", cases[-1], options.steps))
        if options.write:
            text = json.dumps(
                [[part.tolist() for part in each] for each in stages], separators=(",", ":")
            )
            calibrator.FILE.write_text(text.replace("],", "],\n") + "\n")
        unseen = range(options.lessons, options.lessons + 1 + options.lessons // 3)
        if options.check:
            without = {n: [_fit_without(n, c, options.steps) for c in cases] for n in names[:-1]}
            _report("Without the set", gathered(_figures, without, unseen))
        _report("Other lessons", gathered(_figures, dict.fromkeys(names, stages), unseen))


if __name__ == "__main__":
    main()
