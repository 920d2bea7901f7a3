"""Log a network's training losses for TensorBoard. It needs the extra `tensorboard`."""

import os
from typing import Any, Self

from comparelearn.training.callbacks import TrainingStep
from comparelearn.utils.extras import import_extra


class TensorBoardLog:
    """A training callback that writes the scalars `loss`, `strategy_loss` and `lesson`.

    It only writes files, from the first step on. Use it in a `with` block, which flushes them.

    Args:
        folder: The folder of this run's event files.

    Example:
        with TensorBoardLog("logs/first") as log:
            learner = LEARNERS["orthogonal"](resources=Resources(on_step=log))
            learner.learn(lesson)
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        import_extra("tensorboard", "Logging for TensorBoard", "tensorboard")
        self._folder = os.fspath(folder)
        self._writer: Any = None

    def __call__(self, step: TrainingStep) -> None:
        position = step.lesson * step.steps + step.step
        if self._writer is None:
            from torch.utils.tensorboard import SummaryWriter

            # A resumed run repeats some steps. Purging hides their earlier entries.
            self._writer = SummaryWriter(self._folder, purge_step=position)
        scalars = {"loss": step.loss, "strategy_loss": step.strategy_loss, "lesson": step.lesson}
        for name, value in scalars.items():
            self._writer.add_scalar(name, value, position)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._writer is not None:
            self._writer.close()
            self._writer = None
