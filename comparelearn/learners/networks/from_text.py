"""What `hypernet` and `skills` have in common: they read a word's text, and start from it."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pydantic
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn

from comparelearn.arrays import FINAL, Features, Floats, unit_rows
from comparelearn.data.labels import Examples
from comparelearn.learners.base import Resources
from comparelearn.learners.networks.adapter import AdaptedNetwork
from comparelearn.learners.networks.shared import SharedLearner, SharedSettings
from comparelearn.logic import NO, UNKNOWN, YES, Concept, Formula
from comparelearn.scoring.calibration import fit_platt
from comparelearn.scoring.prompts import name_prompts
from comparelearn.settings import Settings
from comparelearn.training.lessons import Lesson
from comparelearn.training.network import Network
from comparelearn.training.task_texts import WordEmbeddings, literals

_RANDOM_WIDTH = 512
_TRUST_BY_AUC = (0.65, 0.9), (0.0, 1.0)
"""A text that ranks its word's examples little better than chance would only add noise."""


class TextSettings(SharedSettings):
    paper_defaults = {"text_start": 0.0}

    text: bool = True
    """Whether a word is its text embedding. Otherwise it is a random vector, for comparison."""
    text_start: pydantic.NonNegativeFloat = 0.3
    """The first weight of the backbone's own score for a word, which the network adds to its own.
    At 0 there is none, and an untaught word gets no answer."""


class TextLearner(SharedLearner):
    """A word's score starts as the backbone's, if its texts and its images have one width."""

    stored_defaults = SharedLearner.stored_defaults | {"text_start": 0.0}

    def __init__(
        self, settings: Settings | None = None, resources: Resources | None = None
    ) -> None:
        super().__init__(settings, resources)
        self._names = WordEmbeddings(self.resources.encode_texts, name_prompts)
        self._checks: dict[str, list[float]] = {}
        """Word -> the trust in its text, and the scale and bias that make the backbone's score
        its log-odds, by the examples of its first lesson."""
        if not self.settings.text:
            self._words, self.text_width = WordEmbeddings(_random_vectors), _RANDOM_WIDTH

    def learn(self, lesson: Lesson) -> None:
        examples = lesson.examples.with_contrast()
        self._final_width = self._final_width or examples.features[FINAL].shape[1]
        words = {word for formula in lesson.formulas for word, _ in literals(formula)}
        for concept in sorted(words) if self.reads_untaught_words() else ():
            if concept.word not in self._checks:
                self._checks[concept.word] = self._check(concept, examples)
        super().learn(lesson)

    def reads_untaught_words(self) -> bool:
        settings = self.settings
        return bool(settings.text and settings.text_start) and self.text_width == self._final_width

    def untaught_log_odds(self, features: Features, words: Sequence[str]) -> Floats:
        """The backbone's score, calibrated as it would have been for the typical taught word."""
        lines = [line for _, *line in self._checks.values() if line]
        scale, bias = np.median(lines or [[1.0, 0.0]], axis=0)
        return np.asarray(scale * self._backbone_scores(features, words) + bias)

    def formula_scores(self, features: Features, formulas: Sequence[Formula]) -> Floats:
        scores = super().formula_scores(features, formulas)
        if isinstance(self.network, AdaptedNetwork) and self.reads_untaught_words():
            heads = self.network.operators.heads
            new = {
                n: f.word
                for n, f in enumerate(formulas)
                if isinstance(f, Concept) and f not in heads
            }
            if new:
                scores[:, [*new]] = self.untaught_log_odds(features, [*new.values()])
        return scores

    def state(self) -> dict[str, Any]:
        return super().state() | {
            "names": self._names.state(),
            "checks": [*map(list, self._checks.items())],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._names.restore(state.get("names", []))
        self._checks = dict(state.get("checks", []))
        super().restore(state)

    def _built(self) -> Network:
        network = super()._built()
        if isinstance(network, AdaptedNetwork) and self.reads_untaught_words():
            network.text_start = nn.Parameter(torch.tensor(self.settings.text_start))
        return network

    def _add_tasks(
        self, network: Network, tasks: dict[Formula, int], formulas: Sequence[Formula]
    ) -> None:
        super()._add_tasks(network, tasks, formulas)
        if isinstance(network, AdaptedNetwork) and network.text_start is not None:
            new = [*network.operators.heads][len(network.text_directions) :]
            network.text_directions = torch.cat(
                [network.text_directions, *map(self._direction, new)]
            )

    def _check(self, concept: Concept, examples: Examples) -> list[float]:
        verdicts = examples.labels.of(concept)
        if not {YES, NO} <= {*np.unique(verdicts)}:
            return [0.0]
        scores = self._backbone_scores(examples.features, [concept.word])[verdicts != UNKNOWN, 0]
        truth = verdicts[verdicts != UNKNOWN] == YES
        trust = np.interp(roc_auc_score(truth, scores), *_TRUST_BY_AUC)
        return [*map(float, (trust, *fit_platt(scores, truth)))]

    def _direction(self, formula: Formula) -> Tensor:
        """The mean of its words' texts, as weights on the inputs. A negated word is subtracted."""
        signs = {concept.word: 1 if holds else -1 for concept, holds in literals(formula)}
        texts = self._names([*signs]).numpy()
        padded = np.pad(texts, ((0, 0), (0, len(self._scaling.centre) - texts.shape[1])))
        weights = [sign * self._checks.get(word, [0])[0] for word, sign in signs.items()]
        return (
            torch.tensor([weights]).float()
            @ torch.from_numpy(self._scaling.directions(padded))
            / len(signs)
        )

    def _backbone_scores(self, features: Features, words: Sequence[str]) -> Floats:
        return np.asarray(unit_rows(features[FINAL]) @ self._names(words).numpy().T)


def _random_vectors(texts: Sequence[str]) -> Floats:
    generators = (np.random.default_rng(zlib.crc32(text.encode())) for text in texts)
    return np.array([each.standard_normal(_RANDOM_WIDTH, np.float32) for each in generators])
