"""Fit one attribute: gather its evidence, and let the calibrator turn that into log-odds."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from comparelearn.arrays import FINAL, MIDDLE, Bools, Floats, log_sum_exp, sigmoid, yes_or_no
from comparelearn.data.labels import Examples
from comparelearn.scoring.discriminant import calibrator, evidence, values
from comparelearn.scoring.discriminant.attribute import Fitted
from comparelearn.scoring.discriminant.calibrator import Labelling, Summary, stacked, summarise
from comparelearn.scoring.discriminant.choice import fit_choice
from comparelearn.scoring.discriminant.evidence import Evidence
from comparelearn.scoring.discriminant.linear import Terms
from comparelearn.scoring.discriminant.regions import of_regions
from comparelearn.scoring.discriminant.settings import DiscriminantSettings
from comparelearn.scoring.discriminant.task import Task

FIRST_GUESS, WITH_INDEX, PRESENCE = range(3)
"""The calibrator's stages."""

Calibrate: TypeAlias = Callable[[int, Summary, list[Terms]], tuple[Floats, Floats]]
"""A stage's number, its summary and its evidence -> weights (words, kinds) and biases."""

_LEAST_SPREAD = 0.3
"""Of evidence that has a unit of its own, so that a name without trust is not scaled up again."""
_DOUBTED_EXAMPLES = 2.0
"""Each value's skill is measured as if it had this many more examples, answered by chance."""
_LOG_ODDS_A_UNIT = 12.0
"""Brings the detectors to the scale of the regressions, which run from 0 to 1."""


def _shipped(stage: int, summary: Summary, _: list[Terms]) -> tuple[Floats, Floats]:
    return calibrator.shipped()[stage](summary)


class Fit:
    """The examples are those of one attribute.

    Attributes:
        layers: The regressions on the final and the middle layer.
        guess: Each word's log-odds against everything else in the index, by its name and examples.
        detectors: The same, refined by the index's likely images. All the examples chose those, so
            only `guess` is fit to judge a label by.
    """

    def __init__(
        self, examples: Examples, settings: DiscriminantSettings, calibrate: Calibrate = _shipped
    ) -> None:
        self._task = task = Task(examples, settings)
        self._calibrate = calibrate
        targets, self.layers = values.regress(task)
        self.names, trust = evidence.of_names(task)
        self.regions = of_regions(task, targets, self.names, trust)
        likes, unlikes = (each * task.weights[:, np.newaxis] for each in (task.likes, task.unlikes))
        self._labelling = Labelling(likes, unlikes, task.shares, task.index_size, task.words)
        kinds = [self.names, *self.layers, self.regions]
        first, first_biases = self._weigh(FIRST_GUESS, kinds)
        self.guess = guess = Evidence.sum(kinds, first, first_biases)
        chances = task.in_reference(sigmoid(guess.reference), targets)
        of_index = [evidence.of_index(task, layer, chances) for layer in (FINAL, MIDDLE)]
        (kept, *more), biases = self._weigh(WITH_INDEX, [guess, *of_index])
        of_name = self._share_of_name()
        weights = (1 - of_name) * np.vstack([kept * first, *more])
        weights[0] += of_name
        biases = (1 - of_name) * (kept * first_biases + biases)
        self.detectors = Evidence.sum([*kinds, *of_index], weights, biases)

    def fitted(self) -> Fitted:
        if self._task.index_size:
            return self._in_index()
        terms, _ = self.among_examples()
        return Fitted(terms.of_whole(), terms.regions)

    def skill(self) -> float:
        """From 0 for chance to 1, how well the held-out examples are told apart."""
        likes, unlikes, *_ = self._labelling
        scores = self.guess.examples
        if self._task.words == 1:  # The guess's own threshold is for the index's proportions.
            likes = np.hstack([likes, unlikes])
            middle = np.mean(scores.T @ likes / (likes.sum(axis=0) + _DOUBTED_EXAMPLES))
            scores = (scores - middle) * [1, -1]
        is_best, chance = scores == scores.max(axis=1, keepdims=True), 1 / scores.shape[1]
        gains = np.sum(likes * (is_best - chance), axis=0) / (likes.sum(axis=0) + _DOUBTED_EXAMPLES)
        return float(max(0, gains.mean() / (1 - chance)))

    def relabelled(self) -> Bools:
        """(examples,): whether it looks like another value, and was fitted as that."""
        likes = self._task.likes
        return np.asarray(likes.any(axis=1) & (likes.argmax(axis=1) != self._task.classes))

    def among_examples(self) -> tuple[Terms, Floats]:
        """Weigh the evidence for images of which the examples are a random sample.

        Returns each value's log-odds against "none of these", and (examples, values + 1) held-out
        probabilities, in which an outcome that no example has gets 0.
        """
        task, regressions = self._task, self.layers[: len(self._task.layers)]
        corrected = np.where(task.likes.any(axis=1), task.likes.argmax(axis=1), task.classes)
        outcomes, classes = np.unique(corrected[known := corrected >= 0], return_inverse=True)
        if len(outcomes) == 1:  # Only the detector has compared them with anything.
            return self.detectors.terms, yes_or_no(self.guess.examples[:, 0])
        parts = [np.column_stack([e.examples, 1 - e.examples.sum(axis=1)]) for e in regressions]
        parts.append(np.pad(self.guess.examples / _LOG_ODDS_A_UNIT, ((0, 0), (0, 1))))
        held_out = np.array(parts, np.float32)[..., outcomes]
        choice = fit_choice(held_out[:, known], classes, task.weights[known], task.doubts)
        table, biases = np.zeros(parts[0].shape), np.zeros(task.words + 1)
        table[:, outcomes] = choice.chances(held_out)
        biases[outcomes] = choice.biases + np.log(np.bincount(classes) / len(classes))
        terms = [*(_against_the_rest(each.terms) for each in regressions), self.guess.terms]
        weights = np.append(choice.weights[:-1], choice.weights[-1] / _LOG_ODDS_A_UNIT)
        return Terms.sum(terms, weights[:, np.newaxis], biases[:-1] - biases[-1]), table

    def _share_of_name(self) -> Floats:
        """(words,). A name that passes the likes, and little else, leads while they are few."""
        likes, unlikes, shares, *_ = self._labelling
        passing, counts = sigmoid(self.names.examples), likes.sum(axis=0) + 1e-9
        of_likes, of_index = (
            np.sum(likes * passing, axis=0) / counts,
            shares @ sigmoid(self.names.reference),
        )
        of_others = (np.sum(unlikes * passing, axis=0) + of_index) / (unlikes.sum(axis=0) + 1)
        worth = self._task.settings.name_examples**2
        fit = (of_likes - of_others).clip(0) / (1.001 - of_others)
        return np.asarray(fit * worth / (worth + counts**2))

    def _weigh(self, stage: int, kinds: list[Evidence]) -> tuple[Floats, Floats]:
        """-> (kinds, words) weights, and biases."""
        scores, names = (stacked([each[1:] for each in own]) for own in (kinds, [self.names]))
        least = np.array([_LEAST_SPREAD, *[1e-6] * (len(kinds) - 1)])
        summary = summarise(scores, names, self._labelling, least)
        weights, biases = self._calibrate(stage, summary, [each.terms for each in kinds])
        return weights.T, biases

    def _in_index(self) -> Fitted:
        """Having any of the values is one more word. Its evidence is the detectors' summed odds,
        and how strange an image is."""
        labelling, nearness = self._labelling, evidence.of_nearness(self._task)
        likes = labelling.likes.sum(axis=1, keepdims=True)
        unlikes = labelling.unlikes.mean(axis=1, keepdims=True) * (likes == 0)
        detected, named = ([*map(log_sum_exp, each[1:])] for each in (self.detectors, self.names))
        by_layer = (np.hsplit(np.minimum(each, 0), 2) for each in nearness[1:])
        scores = stacked([detected, *zip(*by_layer, strict=True)])
        of_any = labelling._replace(likes=likes, unlikes=unlikes)
        least = np.full(3, _LEAST_SPREAD)
        summary = summarise(scores, stacked([named]), of_any, least, calibrator.RANK_BANDS)
        terms = self.detectors.terms
        ((slope, *near),), (bias,) = self._calibrate(PRESENCE, summary, [terms, nearness.terms])
        choice = self._task.words > 1 and values.choice_among_values(self._task, self.layers)
        rarity = np.mean(1 / (labelling.likes.sum(axis=0) + 1e-9))
        share = float(1 / (1 + self._task.settings.choice_examples * rarity))
        return Fitted(
            terms.of_whole(),
            terms.regions,
            choice.of_whole().times(share) if choice else None,
            1 - share,
            float(slope),
            float(bias),
            nearness.terms.of_whole().times(np.array(near, np.float32)),
            finds_none=True,
        )


def _against_the_rest(shares: Terms) -> Terms:
    """From a regression of each value: that, less what they all leave for "none of these"."""
    whole = {layer: each + each.sum(axis=1, keepdims=True) for layer, each in shares.whole.items()}
    return Terms(whole, [], shares.biases + shares.biases.sum() - 1)
