"""Machines for a cluster, on a network of namespaces that has no route out.

Each has its own address, processes and mounts, so it can be killed whole or kept from seeing a
folder. Whatever a test starts of Ray runs on one of them.
"""

import contextlib
import json
import os
import select
import shlex
import subprocess
import sys
from pathlib import Path

HEAD_IP = "10.0.0.1"
HEAD = f"{HEAD_IP}:6379"
COMPARELEARN = [sys.executable, "-m", "comparelearn"]
_IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
_NEW_NETWORK = ["unshare", "--net", *([] if _IS_ROOT else ["--map-root-user"])]
_SAME_USER = [] if _IS_ROOT else ["--user", "--preserve-credentials"]
_SWITCH = "ip link add switch up type bridge"
_KEPT = ("PATH", "COMPARELEARN_MODELS")
_PATIENCE_SECONDS = 180


def why_there_is_no_network():
    script = f"{_SWITCH} && ip link add one type veth peer name other"
    command = [*_NEW_NETWORK, "--pid", "--fork", "--mount-proc", "sh", "-c", script]
    try:
        tried = subprocess.run(command, capture_output=True, text=True)
    except FileNotFoundError:
        return "there is no `unshare`"
    return f"`unshare` or `ip` failed: {tried.stderr.strip()}" if tried.returncode else None


class _Namespace:
    """Held open by a process that ends when its stdin closes, as when pytest is killed."""

    def __init__(self, unshare, *setup):
        script = " && ".join([*setup, "echo ready", "exec cat"])
        self._holder = subprocess.Popen(
            [*unshare, "sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self._holder.stdout.readline() == b"ready\n"
        self.pid = self._holder.pid
        assert os.readlink(f"/proc/{self.pid}/ns/net") != os.readlink("/proc/self/ns/net")
        self.enter = ["nsenter", f"--target={self.pid}", *_SAME_USER, "--net"]

    def shell(self, script):
        return subprocess.check_output([*self.enter, "sh", "-ec", script], text=True)

    def close(self):
        self._holder.communicate()


class Network(_Namespace):
    def __init__(self, home):
        super().__init__(_NEW_NETWORK, _SWITCH)
        self.home = home
        (home / "resolv.conf").write_text("nameserver 127.0.0.1\n")


class Machine(_Namespace):
    def __init__(self, network, ip, mounts=()):
        """`mounts` are (a folder, the one that this machine sees in its place)."""
        self.ip, self._network, self._port = ip, network, f"port{ip.split('.')[-1]}"
        self._wire = None
        scratch = network.home / self._port
        scratch.mkdir(exist_ok=True)
        # Ray's sockets need a short path.
        own = [("/etc/resolv.conf", network.home / "resolv.conf"), ("/mnt", scratch)]
        super().__init__(
            [*network.enter, "unshare", "--net", "--pid", "--fork", "--mount-proc"],
            "ip link set lo up",
            *(shlex.join(["mount", "--bind", str(seen), str(at)]) for at, seen in [*mounts, *own]),
        )
        network.shell(
            f"ip link add {self._port} type veth peer name wire netns {self.pid}\n"
            f"ip link set {self._port} master switch up"
        )
        self.shell(f"ip address add {ip}/24 dev wire; ip link set wire addrgenmode none up")
        self.enter += ["--mount", f"--pid=/proc/{self.pid}/ns/pid_for_children"]

    def start(self, *command, **variables):
        own = {"HOME": self._network.home, "RAY_TMPDIR": "/mnt", "COMPARELEARN_CACHE": "/mnt/cache"}
        kept = {name: os.environ[name] for name in _KEPT if name in os.environ}
        # One thread, as Ray gives a task, so that a local run adds its numbers in the same order.
        variables = kept | own | {"OMP_NUM_THREADS": 1} | variables
        return subprocess.Popen(
            [*self.enter, "env", f"--chdir={Path.cwd()}", *map(str, command)],
            env={name: str(value) for name, value in variables.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *command, status=0, **variables):
        return finish(self.start(*command, **variables), status)

    def json(self, *arguments, **variables):
        return json.loads(self.run(*COMPARELEARN, *arguments, "--json", **variables)[0])

    def refusal(self, *arguments, **variables):
        out, err = self.run(*COMPARELEARN, *arguments, status=2, **variables)
        assert out == ""
        assert "Traceback" not in err
        return err

    def serve(self, *arguments):
        """Leaves `comparelearn cluster ...` running. -> the address that it prints."""
        self.node = self.start(*COMPARELEARN, "cluster", *arguments)
        assert select.select([self.node.stdout], [], [], _PATIENCE_SECONDS)[0]
        return self.node.stdout.readline().strip() or finish(self.node)

    def listening(self):
        """-> the address of each server, without its port."""
        return {line.split()[3].rpartition(":")[0] for line in self.shell("ss -Hltn").splitlines()}

    def attempts_to_leave(self):
        """The kernel counts each try of an address without a route, and each name looked up."""
        counters = "IpOutNoRoutes Ip6OutNoRoutes UdpNoPorts"
        table = self.shell(f"nstat --ignore --noupdate --zeros {counters}")
        counts = [int(line.split()[1]) for line in table.splitlines()[1:]]
        assert len(counts) >= 2
        return sum(counts)

    def freeze_within(self, task):
        """Stops this machine's worker if it is in the middle of such a task. -> whether it was."""
        for process in Path(f"/proc/{self.pid}/root/proc").glob("[0-9]*"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if f"Map({task})" in (process / "cmdline").read_text():
                    self.shell(f"kill -STOP {process.name}")
                    if f"Map({task})" in (process / "cmdline").read_text():
                        return True
                    self.shell(f"kill -CONT {process.name}")
        return False

    def kill(self):
        """SIGKILL for every process of this machine. Its wire stays, as after a crash of Ray."""
        self._wire = os.open(f"/proc/{self.pid}/ns/net", os.O_RDONLY)
        super().close()

    def close(self):
        if self._wire is None:
            self.kill()
        self._network.shell(f"ip link delete {self._port}")
        os.close(self._wire)


def finish(process, status=0):
    out, err = process.communicate(timeout=_PATIENCE_SECONDS)
    assert process.returncode == status, err
    return out, err
