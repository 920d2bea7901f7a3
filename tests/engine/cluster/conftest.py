import contextlib
import dataclasses
import importlib.util
import shutil
import sys
from pathlib import Path

import pytest

from tests import drawings
from tests.engine.cluster import machines
from tests.engine.cluster.machines import HEAD, HEAD_IP, Machine

_WAIT_FOR_WORKERS = """
import sys, time
from comparelearn.engine.cluster.connection import connected
from comparelearn.engine.cluster.spreading import Slots
with connected(sys.argv[1]):
    while Slots.of_cluster(use_gpus=False).count > int(sys.argv[2]):
        time.sleep(0.5)
"""


@dataclasses.dataclass
class Cluster:
    network: machines.Network
    head: Machine
    """It contributes no core, and gives the commands."""
    workers: list[Machine]
    own: Path
    """The head's. In its place the workers see `theirs`."""
    theirs: Path

    def join(self, ip, *options):
        worker = Machine(self.network, ip, [(self.own, self.theirs)])
        self.workers.append(worker)
        assert worker.serve("join", HEAD, "--cpus", 1, *options) == HEAD
        return worker

    def remove(self, worker):
        """Waits until Ray has noticed: a task sent to a silent machine hangs for minutes."""
        self.workers.remove(worker)
        worker.close()
        self.head.run(sys.executable, "-c", _WAIT_FOR_WORKERS, HEAD, len(self.workers))


@pytest.fixture(scope="session")
def network(tmp_path_factory):
    if not importlib.util.find_spec("ray"):
        pytest.skip("the extra `ray` is not installed")
    if reason := machines.why_there_is_no_network():
        pytest.skip(f"Ray is run only inside a network namespace, and {reason}")
    with contextlib.closing(machines.Network(tmp_path_factory.mktemp("home"))) as network:
        yield network


@pytest.fixture(scope="package")
def _cluster(network, tmp_path_factory, tiny_backbone):
    own, theirs = tmp_path_factory.mktemp("own"), tmp_path_factory.mktemp("theirs")
    shutil.copytree(tiny_backbone, own / "clip")
    drawings.save_tiny_clip(theirs / "clip", seed=1)
    cluster = Cluster(network, Machine(network, HEAD_IP), [], own, theirs)
    try:
        assert cluster.head.serve("start", "--ip", HEAD_IP, "--cpus", 0) == HEAD
        cluster.join("10.0.0.2")
        cluster.join("10.0.0.3")
        yield cluster
    finally:
        for machine in [*cluster.workers, cluster.head]:
            machine.close()


@pytest.fixture
def cluster(_cluster):
    """A head and two workers. Each test that uses it also shows that nothing tried to leave."""
    yield _cluster
    for machine in [_cluster.head, *_cluster.workers]:
        assert machine.attempts_to_leave() == 0, machine.ip
