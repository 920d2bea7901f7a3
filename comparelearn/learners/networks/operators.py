"""A fixed layer that joins the scores of words into those of formulas."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from comparelearn.logic import Formula, Or
from comparelearn.training.task_texts import literals

_MOST_LOG_CHANCE = -1e-7


class Operators:
    """Maps each task to the heads that score it. A head is what a network has weights for.

    If `logical`, a formula without brackets is a product of its words' chances, so it has no head
    of its own, and its lessons train those of its words. Any other task has its own head.
    """

    def __init__(self, logical: bool) -> None:
        self._logical = logical
        self.heads: dict[Formula, int] = {}
        self._literals: list[list[tuple[int, float]]] = []
        self._outer_signs: list[float] = []
        self.members = torch.empty(0)
        """(tasks, literals): each task's heads, padded with its first."""
        self._signs = self._outer = torch.empty(0)

    def add(self, formulas: list[Formula]) -> list[Formula]:
        """Add tasks, and return the heads that are new."""
        known = len(self.heads)
        for formula in formulas:
            parts: Sequence[tuple[Formula, bool]] = literals(formula) if self._logical else []
            parts = parts or [(formula, True)]
            # An OR is the negation of the AND of its negated literals.
            outer = -1.0 if len(parts) > 1 and isinstance(formula, Or) else 1.0
            self._outer_signs.append(outer)
            self._literals.append(
                [
                    (self.heads.setdefault(head, len(self.heads)), outer if holds else -outer)
                    for head, holds in parts
                ]
            )
        most = max(map(len, self._literals))
        self._padded = [x + [(x[0][0], 0.0)] * (most - len(x)) for x in self._literals]
        padded = torch.tensor(self._padded)
        self.members, self._signs = padded[..., 0].long(), padded[..., 1]
        self._outer = torch.tensor(self._outer_signs)
        return list(self.heads)[known:]

    def heads_of(self, tasks: Sequence[int]) -> tuple[Tensor, Tensor]:
        """The heads that the tasks need, and their `members` as places among those.

        It reads no tensor's values, so that `torch.export` can trace it.
        """
        places: dict[int, int] = {}
        members = [
            [places.setdefault(head, len(places)) for head, _ in self._padded[task]]
            for task in tasks
        ]
        return torch.tensor([*places]), torch.tensor(members)

    def join(self, scores: Tensor, tasks: Tensor) -> Tensor:
        """(tasks, literals, images) log-odds of the tasks' `members` -> (tasks, images)"""
        signs = self._signs[tasks, :, None]
        signed = scores * signs
        if signs.shape[1] == 1:
            return signed[:, 0]
        log_chance = (functional.logsigmoid(signed) * signs.abs()).sum(dim=1)
        log_odds = log_chance - (-log_chance.clamp(max=_MOST_LOG_CHANCE).expm1()).log()
        return torch.where(signs[:, 1] == 0, signed[:, 0], self._outer[tasks, None] * log_odds)

    @torch.no_grad()
    def implied_truth(self, scores: Tensor, tasks: Tensor, truth: Tensor) -> Tensor:
        """The chance that each of the tasks' `members` holds, given the tasks' truth.

        A true AND or a false OR settles its words. Otherwise their `scores` share out the blame.

        Args:
            scores: (tasks, literals, images) log-odds of the members.
            tasks: (tasks,)
            truth: (tasks, images)

        Returns:
            (tasks, literals, images)
        """
        signs = self._signs[tasks, :, None]
        holds = torch.where(self._outer[tasks, None] > 0, truth, 1 - truth)[:, None]
        if signs.shape[1] > 1:
            own = functional.logsigmoid(scores * signs).clamp(max=_MOST_LOG_CHANCE) * signs.abs()
            every = own.sum(dim=1, keepdim=True)
            holds = holds + (1 - holds) * own.exp() * (every - own).expm1() / every.expm1()
        return torch.where(signs > 0, holds, 1 - holds)

    def present(self, tasks: Tensor) -> Tensor:
        """(tasks, literals): 1 for each of the tasks' `members`, and 0 for the padding."""
        return self._signs[tasks].abs()
