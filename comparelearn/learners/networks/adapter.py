"""The linear first layer, and the losses, of the networks that all concepts share.

A head's log-odds are `head(W x + b) + s t.x`, where t is its word's text and s one learned number.
This layer and its losses are our own. The papers' are in `heads` and `hypernet`.
"""

import functools
from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor, nn

from comparelearn.errors import ComparelearnError
from comparelearn.latent import OrthogonalPooling
from comparelearn.learners.networks.operators import Operators
from comparelearn.learners.networks.shared import SharedSettings
from comparelearn.logic import Concept, Formula, terms
from comparelearn.training.network import AdamOptions, Batch, EmbedWords, Network

_NEVER = -1e4
_PACE_FROM_LIKES = 0.03
_EPSILON_FOR_AN_INPUT = 0.1 / 2048
"""Narrower inputs have less total variance, so larger steps are stable."""
_TEXT_START_SPEED = 10.0
_DOUBT_SHOWN = 0.05
"""Stronger label smoothing only steadies training, so the probabilities are scaled back."""
_DOUBT_IN_BLAME = 0.01
"""A word that has reached its smoothed target takes about this share of a formula's blame."""


class AdaptedNetwork(Network):
    """A linear adapter on the frozen features, with or without orthogonal pooling after it.

    A subclass adds heads, each of which scores one word or formula from the latents.

    With pooling, each new word adds one axis to its attribute while any is free, so no lesson
    needs to know how many values are still to come.
    """

    def __init__(self, width: int, settings: SharedSettings) -> None:
        super().__init__()
        self.front: nn.Module = nn.Identity()
        """Makes the adapter's inputs. With LoRA, it holds the end of the backbone."""
        self.text_start: nn.Parameter | None = None
        self.text_directions = torch.empty(0)
        """(heads, width)"""
        self.adapter = nn.Linear(width, settings.latent)
        with torch.no_grad():
            self.adapter.weight *= settings.adapter_start
        self.operators = Operators(settings.operators == "logical")
        self._among_values = settings.among_values
        self._values = torch.empty(0)
        """(heads, heads): whether both are values of one attribute."""
        self.pooling = OrthogonalPooling(settings.latent) if settings.pooled else None
        self._settling_rounds = settings.settling_rounds
        self._label_smoothing = settings.doubt
        self.log_odds_scale = _sharpening(settings.doubt, _DOUBT_SHOWN)
        self._sureness = _sharpening(settings.doubt, _DOUBT_IN_BLAME)
        self._adapter_speed, self._pace = settings.adapter_speed, 1.0
        self._lora_speed = settings.lora.speed
        self._words: set[Concept] = set()
        self._attributes: list[list[str]] = []
        self._masks = torch.empty(0)

    @abstractmethod
    def add_heads(self, formulas: Sequence[Formula], embed_words: EmbedWords) -> None:
        """Add the weights that score these words or formulas. They take the next indices."""

    @abstractmethod
    def score_heads(self, latents: Tensor, heads: Tensor) -> Tensor:
        """(images, latent) outputs of the adapter, and (heads,) -> (heads, images) log-odds."""

    def add_tasks(self, formulas: Sequence[Formula], embed_words: EmbedWords) -> None:
        if heads := self.operators.add(list(formulas)):
            self._add_axes(heads)
            self.add_heads(heads, embed_words)
        every = self.operators.heads
        self._values = torch.tensor([[_share_an_attribute(a, b) for a in every] for b in every])

    def forward(self, inputs: Tensor, tasks: Tensor) -> Tensor:
        heads, members = self.operators.heads_of(tasks.tolist())
        return self.operators.join(_pick(self._table(inputs, heads), members), tasks)

    def table(self, inputs: Tensor, tasks: Sequence[int]) -> Tensor:
        heads, members = self.operators.heads_of(tasks)
        return self.operators.join(self._scores(inputs, heads)[members], torch.tensor(tasks)).T

    def losses(self, batch: Batch, replayed: bool = False) -> tuple[Tensor, Tensor]:
        """Each word's yes-or-no loss, plus a softmax among the values of its attribute.

        A positive image of one value is a negative image of the others, so it trains them all.

        A formula's loss is that of its words, on the truth that its own implies for them. That has
        the gradient of the formula's cross-entropy, but smooths the words' labels. Smoothing the
        label of an AND would instead raise both words on the images that show neither.
        """
        operators, members = self.operators, self.operators.members[batch.tasks]
        values = self._values[members]
        if batch.rivals is not None:
            values = values & torch.isin(
                torch.arange(len(self._values)), operators.members[batch.rivals]
            )
        needed = values.flatten(0, 1).any(dim=0).index_fill(0, members.ravel(), True)
        table = self._table(batch.inputs, needed.nonzero()[:, 0])
        own = _pick(table, (needed.cumsum(dim=0) - 1)[members])
        truth = operators.implied_truth(self._sureness * own, batch.tasks, batch.truth)
        losses = self.loss(own.flatten(0, 1), truth.flatten(0, 1)).view_as(members)
        if self._among_values:
            among = _softmax_loss(table, values[..., needed], own, self._label_smoothing)
            losses = losses + self._among_values * (among * truth).mean(dim=2)
        present = operators.present(batch.tasks)
        return operators.join(own, batch.tasks), (losses * present).sum(dim=1)

    def pooled_product(self, latents: Tensor, weights: Tensor, heads: Tensor) -> Tensor:
        """Multiply each head's pooled latents by its (heads, latent, outputs) weights.

        Pooling the weights instead gives the same (heads, images, outputs) for far less work.
        """
        rows = weights.mT
        if self.pooling is not None:
            basis, latents = self.pooling.basis, latents - self.pooling.mean
            rows = (rows @ basis.T * self._masks[heads, None]) @ basis
        return (rows @ latents.T).mT

    def _table(self, inputs: Tensor, heads: Tensor) -> Tensor:
        """(tasks, images, width) -> (tasks, heads, images): every head's score for every image."""
        distinct, places = _distinct_rows(inputs.flatten(0, 1))
        scores = self._scores(distinct, heads).index_select(1, places)
        return scores.view(len(heads), *inputs.shape[:2]).transpose(0, 1)

    def _scores(self, inputs: Tensor, heads: Tensor) -> Tensor:
        """(images, width) -> (heads, images)"""
        inputs = self.front(inputs)
        scores = self.score_heads(self.adapter(inputs), heads)
        if self.text_start is not None:
            scores = scores + self.text_start * (self.text_directions[heads] @ inputs.T)
        return scores

    def _add_axes(self, formulas: Sequence[Formula]) -> None:
        if self.pooling is None:
            return
        for formula in formulas:
            words = [term for term in terms(formula) if isinstance(term, Concept)]
            self._attributes.append([word.attribute for word in words])
            for word in (word for word in words if word not in self._words):
                self._words.add(word)
                if self.pooling.free_axes:
                    self.pooling.add(word.attribute)
                elif word.attribute not in self.pooling.names:
                    raise ComparelearnError(
                        f"Orthogonal pooling has {len(self.pooling.basis)} axes, one for each "
                        f"word, and all are taken. Teach {word.attribute!r} with another learner."
                    )
        self._masks = torch.stack([self.pooling.mask(*names) for names in self._attributes])

    def adam_options(self, parameter: str) -> AdamOptions:
        """Give the adapter a large epsilon, so that it learns almost as by plain gradient descent.

        Adam would otherwise scale the small gradients of replayed entries up to full steps. The
        adapter, on which all earlier concepts depend, would then overfit the buffer.
        """
        if parameter == "text_start":
            return AdamOptions(_TEXT_START_SPEED)
        if parameter.startswith("front"):
            return AdamOptions(self._lora_speed)
        if not parameter.startswith("adapter"):
            return AdamOptions()
        epsilon = _EPSILON_FOR_AN_INPUT * self.adapter.in_features
        return AdamOptions(self._adapter_speed * self._pace, epsilon)

    def loss(self, scores: Tensor, truth: Tensor) -> Tensor:
        return super().loss(scores, self._label_smoothing + (1 - 2 * self._label_smoothing) * truth)

    def before_lesson(self, presumed: bool) -> None:
        # A quick adapter would memorise the positive images among the presumed negative ones.
        self._pace = _PACE_FROM_LIKES if presumed else 1.0

    @torch.no_grad()
    def before_round(self, sample: Callable[[], Tensor], number: int) -> None:
        if self.pooling is not None and number < self._settling_rounds:
            self.pooling.update(self.adapter(self.front(sample())))

    def after_lesson(self) -> None:
        if self.pooling is not None:
            self.pooling.freeze()


def _sharpening(doubt: float, wanted: float) -> float:
    """The factor that turns the log-odds of a smoothed label into those of a less smoothed one."""
    return float(logit(wanted) / logit(max(doubt, wanted)))


def _share_an_attribute(one: Formula, other: Formula) -> bool:
    return (
        isinstance(one, Concept) and isinstance(other, Concept) and one.attribute == other.attribute
    )


def _softmax_loss(table: Tensor, values: Tensor, own: Tensor, smoothing: float) -> Tensor:
    """-> (tasks, literals, images): each word's cross-entropy among its attribute's values.

    `table` is (tasks, heads, images), `values` (tasks, literals, heads), and `own` the words'
    scores. The head of a whole formula has no values, and its loss is 0.
    """
    count = values.sum(dim=2, keepdim=True)
    mean = values / count.clamp(min=1) @ table
    total = torch.where(values[..., None], table[:, None], _NEVER).logsumexp(dim=2)
    return (total - (1 - smoothing) * own - smoothing * mean) * (count > 0)


def _pick(table: Tensor, members: Tensor) -> Tensor:
    """(tasks, heads, images), and (tasks, literals) of heads -> (tasks, literals, images)"""
    return table.gather(1, members[..., None].expand(-1, -1, table.shape[2]))


def _distinct_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    """-> them, and each row's place among them. A small lesson's batches repeat its images often.

    Two random projections stand for a row, since comparing whole rows costs more than it saves.
    """
    if rows.requires_grad:
        return rows, torch.arange(len(rows))
    keys = (rows @ _projection(rows.shape[1])).numpy().view(np.int64)
    _, first, places = np.unique(keys.ravel(), return_index=True, return_inverse=True)
    return rows.index_select(0, torch.from_numpy(first)), torch.from_numpy(places)


@functools.cache
def _projection(width: int) -> Tensor:
    return torch.randn(width, 2, generator=torch.Generator().manual_seed(0))
