"""How the tasks' losses become one gradient: a plain sum, or FAMO, Nash-MTL or IMTL by torchjd."""

import importlib.util
import warnings
from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias, get_args

import torch
from torch import Tensor, nn

from comparelearn.utils.extras import import_extra

Method: TypeAlias = Literal["domain-expansion", "baseline", "famo", "nash-mtl", "imtl"]
_NASH_SOLVERS = ("cvxpy", "ecos")


class Balancer(nn.Module):
    """The sum of the losses, which are already weighted by task."""

    def combine(
        self, losses: Tensor, latents: Tensor, shared: Sequence[Tensor], step: int
    ) -> Tensor:
        """(tasks,) -> the loss to descend. `step` counts from the start of the epoch."""
        return losses.sum()

    def after_step(self, losses_again: Callable[[], Tensor]) -> None:
        """Called once the weights have moved."""


class Famo(Balancer):
    """Liu et al., 2023: weights that make all losses fall at the same rate."""

    def __init__(self, tasks: int) -> None:
        super().__init__()
        self.famo = import_extra("torchjd.scalarization", "The method famo", "multitask").FAMO(
            tasks
        )

    def combine(
        self, losses: Tensor, latents: Tensor, shared: Sequence[Tensor], step: int
    ) -> Tensor:
        # It divides by each loss, so one that is 0 for lack of labels would drown out the others.
        self._has_every_loss = bool((losses > 0).all())
        return self.famo(losses) if self._has_every_loss else losses.mean()

    def after_step(self, losses_again: Callable[[], Tensor]) -> None:
        if self._has_every_loss:
            with torch.no_grad():
                self.famo.update(losses_again())


class NashMtl(Balancer):
    """Navon et al., 2022: weights from the Nash bargaining solution of the tasks' gradients.

    That takes a backward pass for each task, so as in their paper it is done only every few steps.
    """

    weights: Tensor

    def __init__(self, tasks: int, every: int) -> None:
        super().__init__()
        for solver in _NASH_SOLVERS:
            import_extra(solver, "The method nash-mtl", "nash-mtl")
        self._nash = import_extra(
            "torchjd.aggregation", "The method nash-mtl", "multitask"
        ).NashMTL(tasks)
        self._every = every
        self.register_buffer("weights", torch.ones(tasks) / tasks)

    def combine(
        self, losses: Tensor, latents: Tensor, shared: Sequence[Tensor], step: int
    ) -> Tensor:
        if step % self._every == 0:
            jacobian = _jacobian(losses, shared)
            if jacobian.any(dim=1).all():  # The solver needs a gradient for every task.
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore", UserWarning)  # cvxpy warns about its speed.
                    self.weights = self._nash.weighting(jacobian).detach()
        return losses @ self.weights


class Imtl(Balancer):
    """Liu et al., 2021 (IMTL-G): a gradient with the same projection on each task's own.

    As in their paper, the gradients are those of the shared latent.
    """

    def __init__(self) -> None:
        super().__init__()
        self._weighting = import_extra(
            "torchjd.aggregation", "The method imtl", "multitask"
        ).IMTLGWeighting()

    def combine(
        self, losses: Tensor, latents: Tensor, shared: Sequence[Tensor], step: int
    ) -> Tensor:
        jacobian = _jacobian(losses, [latents])
        weights: Tensor = self._weighting(jacobian @ jacobian.T)
        return losses @ weights


def installed_methods() -> list[Method]:
    """All, but Nash-MTL only with its solver, which many systems would have to compile."""
    has_solver = all(map(importlib.util.find_spec, _NASH_SOLVERS))
    return [method for method in get_args(Method) if has_solver or method != "nash-mtl"]


def make_balancer(method: Method, tasks: int, bargain_every: int) -> Balancer:
    if tasks == 1:  # There is nothing to balance, and Nash-MTL's solver would fail.
        return Balancer()
    if method == "famo":
        return Famo(tasks)
    if method == "nash-mtl":
        return NashMtl(tasks, bargain_every)
    return Imtl() if method == "imtl" else Balancer()


def _jacobian(losses: Tensor, inputs: Sequence[Tensor]) -> Tensor:
    """-> (tasks, all the inputs' elements)"""
    from torchjd.autojac import jac

    # One task at a time: vmap has no rule for several of the operations on the way.
    parts = jac(losses, list(inputs), retain_graph=True, parallel_chunk_size=1)
    return torch.cat([part.flatten(1) for part in parts], dim=1)
