"""The application, and the options that its commands share."""

import contextlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, TypeVar

from cyclopts import App, Group, Parameter

import comparelearn
from comparelearn.cli.output import progress_bars
from comparelearn.workspace.base import WorkspaceBase

_Part = TypeVar("_Part", bound=WorkspaceBase)

app = App(
    name="comparelearn",
    version=comparelearn.__version__,
    help="Teach frozen CLIP new visual concepts by comparison, and search with AND, OR and NOT.",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)

DAILY = Group("Daily use", sort_key=0)

Flag = Annotated[bool, Parameter(show_default=False)]
Many = Annotated[tuple[str, ...], Parameter(consume_multiple=True, show_default=False)]
ManyOrNone = Annotated[tuple[str, ...] | None, Parameter(consume_multiple=True)]


@Parameter(name="*", group="Options for embedding")
@dataclass(frozen=True, kw_only=True)
class Embedding:
    backbone: str | None = None
    """fast, which is CLIP ViT-B/32; an open_clip name, such as ViT-B-16/openai or
    hf-hub:OWNER/REPOSITORY; a transformers model, such as google/siglip-base-patch16-224; or a
    folder. By default the workspace's own, else ViT-B-16-SigLIP2/webli."""
    device: str | None = None
    """Where the backbone runs: cpu, cuda, cuda:1, mps. By default the best available."""
    precision: str | None = None
    """int8 (on a CPU), fp16 (on a GPU) or fp32. By default the workspace's own; a new workspace
    takes the fastest one that passes an accuracy check against fp32."""


@Parameter(name="*", group="Options of every command")
@dataclass(frozen=True, kw_only=True)
class Common:
    workspace: Path | None = None
    """The folder that holds the index and the concepts.
    By default $COMPARELEARN_WORKSPACE, else ./.comparelearn."""
    json: Annotated[bool, Parameter(show_default=False)] = False
    """Print the result as one JSON document."""

    def open(
        self, embedding: Embedding | None = None
    ) -> "contextlib.AbstractContextManager[comparelearn.Workspace]":
        return self.open_part(comparelearn.Workspace, embedding)

    @contextlib.contextmanager
    def open_part(self, part: type[_Part], embedding: Embedding | None) -> Iterator[_Part]:
        """Open one subject of `Workspace`, so that the others need not be imported."""
        with progress_bars() as progress:
            yield part(self.workspace, **asdict(embedding or EMBEDDING), progress=progress)


COMMON, EMBEDDING = Common(), Embedding()
