"""Map a function over some items, on the machines of the cluster that is connected."""

import logging
import pickle
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from comparelearn.engine.cluster.privacy import import_ray
from comparelearn.errors import ComparelearnError
from comparelearn.utils.version import __version__

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_RETRIES = 4
"""How often a task is retried after its process dies. Ray Data's default is for ever."""


@dataclass(frozen=True)
class Slots:
    """How many tasks can run at once, and what each of them gets."""

    count: int
    cpus: int = 1
    gpus: int = 0

    @property
    def device(self) -> str | None:
        """The device for a task. None picks the best, and Ray shows a task only its own GPU."""
        return None if self.gpus else "cpu"

    @classmethod
    def of_cluster(cls, use_gpus: bool) -> "Slots":
        nodes = import_ray().nodes()
        return cls.among([node["Resources"] for node in nodes if node["Alive"]], use_gpus)

    @classmethod
    def among(cls, machines: Sequence[Mapping[str, float]], use_gpus: bool) -> "Slots":
        """One slot for each GPU, with its share of the cores. Without GPUs, one for each core."""
        machines = [each for each in machines if each.get("CPU")]
        if not machines:
            raise ComparelearnError(
                "No machine of the cluster has a core to work with. "
                "Add one with `comparelearn cluster join`."
            )
        if use_gpus and (with_gpus := [each for each in machines if each.get("GPU")]):
            cpus = min(each["CPU"] // each["GPU"] for each in with_gpus)
            return cls(int(sum(each["GPU"] for each in with_gpus)), max(1, int(cpus)), gpus=1)
        return cls(int(sum(each["CPU"] for each in machines)))


@dataclass(frozen=True)
class Done(Generic[_Result]):
    number: int
    """The item's place among the items."""
    result: _Result
    machine: str


def spread(
    name: str,
    work: Callable[[_Item], _Result],
    items: Sequence[_Item],
    slots: Slots,
    in_order: bool,
) -> Iterator[Done[_Result]]:
    """Yields each item's result once, though its work is repeated if a machine is lost.

    These are tasks and not a pool of actors, since a task can start again on any machine, while
    the work given to an actor waits until there is room to restart that actor.
    """
    if not items:
        return
    ray, data = import_ray(), import_ray("ray.data")
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    # Pickled, since Arrow holds neither our classes nor a file name that is not UTF-8.
    rows = [{"number": n, "item": ray.cloudpickle.dumps(item)} for n, item in enumerate(items)]
    dataset = data.from_items(rows, override_num_blocks=len(rows))
    dataset.context.execution_options.preserve_order = in_order
    dataset.context.enable_progress_bars = False
    dataset.context.execution_no_progress_timeout_s = -1  # One run may train for hours.
    version = __version__

    def task(row: dict[str, Any]) -> dict[str, Any]:
        return _do(work, version, row)

    task.__name__ = name  # For Ray's logs, and for `top` on a worker.
    with warnings.catch_warnings(action="ignore"):  # Ray warns that `max_retries` is deprecated.
        dataset = dataset.map(
            task,
            num_cpus=slots.cpus,
            num_gpus=slots.gpus,
            max_calls=0,  # A process keeps its backbone from task to task, on a GPU too.
            max_retries=_RETRIES,
        )
    # Prefetching would hold each result back until the next is ready.
    blocks = dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0)
    try:
        for row in (row for block in blocks for row in block.to_pylist()):
            result = pickle.loads(row["result"])
            if isinstance(result, ComparelearnError):
                raise result
            yield Done(row["number"], result, row["machine"])
    except ray.exceptions.RayTaskError:
        raise  # A fault in the code, which comes with the worker's traceback.
    except ray.exceptions.RayError as error:
        raise ComparelearnError(
            f"The cluster lost the same work again and again: {str(error).splitlines()[0]}\n"
            "If its machines run out of memory, give `comparelearn cluster join` fewer --cpus. "
            "What was finished is saved; run it again to do the rest."
        ) from error


def _do(work: Callable[[Any], object], version: str, row: dict[str, Any]) -> dict[str, Any]:
    """Run one item on a worker. A user's error is returned, or Ray would add a traceback."""
    machine = import_ray().util.get_node_ip_address()
    try:
        if version != __version__:
            raise ComparelearnError(f"comparelearn is {__version__}, not {version}.")
        result = work(pickle.loads(row["item"]))
    except (ComparelearnError, OSError) as error:
        result = ComparelearnError(f"On the cluster's machine {machine}: {error}")
    return {"number": row["number"], "result": pickle.dumps(result), "machine": machine}
