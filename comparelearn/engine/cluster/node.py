"""Make this machine part of a cluster.

This replaces `ray start`. Whatever its options say, it runs an API server on the head, which asks
the metadata services of three clouds where it is, and then reports that statistics are off.
Leaving that server out takes Ray's private `Node`, which is why Ray's version is pinned.
"""

import os
import socket
import time
from typing import Any

from comparelearn.engine.cluster.connection import explaining_refusal, find_route, shorten_timeouts
from comparelearn.engine.cluster.privacy import import_ray
from comparelearn.errors import ComparelearnError


class Node:
    """Ray's processes on this machine. They end with this one."""

    def __init__(self, processes: Any) -> None:
        self._processes = processes
        self.head: str = processes.address

    @classmethod
    def start(cls, ip: str, port: int, cpus: int | None, gpus: int | None) -> "Node":
        """Start the head of a new cluster. Creates the user's token if there is none."""
        ray = _import_ray_with_token()
        ip = _own_free_address(ip, port)
        ray._raylet.AuthenticationTokenLoader.instance().create_token_if_missing()
        return cls(_launch(ray, ip, cpus, gpus, gcs_server_port=port))

    @classmethod
    def join(cls, address: str, cpus: int | None, gpus: int | None) -> "Node":
        shorten_timeouts(tries=3)  # Its workers inherit this, and may start while the head is busy.
        ray = _import_ray_with_token()
        route = find_route(address)
        with explaining_refusal(address):
            ray._private.authentication.authentication_token_setup.ensure_token_if_auth_enabled(
                create_token_if_missing=False
            )
            return cls(_launch(ray, route.own_ip, cpus, gpus, gcs_address=route.head))

    def serve(self) -> None:
        """Block until one of the processes ends, and then raise an error."""
        while not (ended := self._processes.dead_processes()):
            time.sleep(1)
        raise ComparelearnError(
            f"Ray's {ended[0][0]} has ended, as it does when the head is gone. "
            f"Its logs are in {self._processes.get_logs_dir_path()}."
        )


def _import_ray_with_token() -> Any:
    os.environ["RAY_AUTH_MODE"] = "token"  # Ray's ports run any code that they are sent.
    return import_ray()


def _own_free_address(host: str, port: int) -> str:
    try:
        with socket.create_server((host, port)) as server:
            ip: str = server.getsockname()[0]
    except (OSError, OverflowError) as error:
        raise ComparelearnError(
            f"Cannot listen at {host}:{port}: {error}. "
            "Give an --ip of this machine's own, and a free --port."
        ) from error
    if ip == "0.0.0.0":
        raise ComparelearnError("Give the --ip under which the other machines reach this one.")
    return ip


def _launch(ray: Any, ip: str, cpus: int | None, gpus: int | None, **place: object) -> Any:
    class WithoutApiServer(ray._private.node.Node):  # type: ignore[misc]
        def start_api_server(self, **_: object) -> None:
            pass

    settings = ray._private.parameter.RayParams(
        node_ip_address=ip,
        num_cpus=cpus,
        num_gpus=gpus,
        resources={"TPU": 0},  # On finding one, Ray would ask Google's metadata service about it.
        no_monitor=True,  # The autoscaler.
        include_log_monitor=False,
        **place,
    )
    return WithoutApiServer(settings, head="gcs_address" not in place)
