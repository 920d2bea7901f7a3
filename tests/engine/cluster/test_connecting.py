import contextlib
import os
import sys

import pytest

from comparelearn import ComparelearnError
from comparelearn.engine.cluster.connection import find_route
from comparelearn.engine.cluster.spreading import Slots
from tests.engine.cluster.machines import HEAD, HEAD_IP, Machine


@pytest.fixture
def lone(network):
    """A machine that is part of no cluster."""
    with contextlib.closing(Machine(network, "10.0.0.9")) as machine:
        yield machine


def test_a_missing_extra_gives_the_install_line(command, photos, monkeypatch):
    monkeypatch.setattr("os.environ", dict(os.environ))
    monkeypatch.setitem(sys.modules, "ray", None)
    for arguments in (["index", photos], ["run", "sola", "--out", "out"]):
        assert "pip install '.[ray]'" in command.refusal(*arguments, "--ray", HEAD)
    assert "pip install '.[ray]'" in command.refusal("cluster", "start")


@pytest.mark.parametrize(
    "address", ["", "auto", "local", "head", ":6379", "head:x", "head:70000", "ray://head:10001"]
)
def test_an_address_is_host_and_port(address):
    with pytest.raises(ComparelearnError, match="HOST:PORT"):
        find_route(address)


@pytest.mark.parametrize(
    ("machines", "use_gpus", "expected"),
    [
        ([{"CPU": 4}, {"CPU": 2}, {}], True, Slots(6)),
        ([{"CPU": 4}, {"CPU": 16, "GPU": 2}, {"CPU": 6, "GPU": 1}], True, Slots(3, 6, 1)),
        ([{"CPU": 4}, {"CPU": 16, "GPU": 2}], False, Slots(20)),
        ([{"CPU": 4}, {"GPU": 1}], True, Slots(4)),  # `--cpus 0` keeps a machine's GPU out too.
    ],
)
def test_a_slot_for_each_gpu_or_else_each_core(machines, use_gpus, expected):
    assert Slots.among(machines, use_gpus) == expected


@pytest.mark.cluster
def test_the_kernel_counts_a_try_of_an_address_without_a_route(lone):
    """Or the check at the end of every test would show nothing. This tries the head, unplugged."""
    lone.shell("ip address flush dev wire")
    assert "No cluster answers" in lone.refusal("cluster", "join", HEAD)
    assert lone.attempts_to_leave() > 0


@pytest.mark.cluster
def test_wrong_addresses_and_tokens_are_refused(cluster, lone, photos):
    index = "index", photos, "--ray"
    assert "No cluster answers at 10.0.0.1:1" in cluster.head.refusal(*index, f"{HEAD_IP}:1")
    assert f"cluster join {HEAD} --cpus 0" in lone.refusal(*index, HEAD)
    assert "token" in cluster.head.refusal(*index, HEAD, RAY_AUTH_TOKEN="another")
    assert "token" in cluster.head.refusal(*index, HEAD, RAY_AUTH_MODE="disabled")
    assert "token" in lone.refusal("cluster", "join", HEAD, HOME="/mnt")
    assert "already in use" in cluster.head.refusal("cluster", "start", "--ip", HEAD_IP)


@pytest.mark.cluster
def test_by_default_a_cluster_listens_only_on_its_own_machine(lone, photos):
    address = lone.serve("start", "--cpus", 0)
    assert address == "127.0.0.1:6379"
    assert "has a core" in lone.refusal("index", photos, "--ray", "localhost:6379")
    assert {each.strip("[]").removeprefix("::ffff:") for each in lone.listening()} == {"127.0.0.1"}
    assert lone.attempts_to_leave() == 0
