"""The commands that make machines into a cluster. Their docstrings are their help."""

import contextlib
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Group, Parameter, validators

from comparelearn.cli.app import COMMON, Common, app
from comparelearn.cli.output import print_json, tell

if TYPE_CHECKING:
    from comparelearn.engine.cluster.node import Node

_Count = Annotated[int | None, Parameter(validator=validators.Number(gte=0))]

cluster = App(
    name="cluster",
    help="Make machines into a Ray cluster, for `index --ray` and `run --ray`.",
    group=Group("Many machines", sort_key=5),
    default_parameter=app.default_parameter,
)
app.command(cluster)


@Parameter(name="*", group="What this machine contributes")
@dataclass(frozen=True, kw_only=True)
class Resources:
    cpus: _Count = None
    """How many cores. By default all; 0 for a machine that only gives commands."""
    gpus: _Count = None
    """How many GPUs. By default all."""


_EVERYTHING = Resources()


@cluster.command(sort_key=1)
def start(
    *,
    ip: str = "127.0.0.1",
    port: int = 6379,
    resources: Resources = _EVERYTHING,
    common: Common = COMMON,
) -> None:
    """Start a cluster with this machine as its head, and keep it up until Ctrl-C.

    Whoever has its token, ~/.ray/auth_token, can run any code on its machines.

    Args:
        ip: This machine's address on your private network. By default no other machine can join.
        port: Where the head listens.
    """
    from comparelearn.engine.cluster.node import Node

    _serve(Node.start(ip, port, resources.cpus, resources.gpus), common)


@cluster.command(sort_key=2)
def join(address: str, /, *, resources: Resources = _EVERYTHING, common: Common = COMMON) -> None:
    """Add this machine to a cluster, until Ctrl-C. It needs the head's ~/.ray/auth_token.

    Args:
        address: The head's address, as HOST:PORT.
    """
    from comparelearn.engine.cluster.node import Node

    _serve(Node.join(address, resources.cpus, resources.gpus), common)


def _serve(node: "Node", common: Common) -> None:
    with contextlib.suppress(KeyboardInterrupt):
        if common.json:
            print_json({"address": node.head})
        else:
            print(node.head)
        sys.stdout.flush()
        tell(f"This machine now works for --ray {node.head}. Ctrl-C takes it out of the cluster.")
        node.serve()
