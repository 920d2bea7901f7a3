"""Connect this process to a running cluster, as its driver."""

import contextlib
import logging
import os
import socket
import sys
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

from comparelearn.cluster.privacy import import_ray
from comparelearn.errors import ComparelearnError

_PATIENCE_SECONDS = 5


class Route(NamedTuple):
    head: str
    """As IP:PORT."""
    own_ip: str
    """Under which the head sees this machine."""


def reach(address: str) -> Route:
    """Ray would try a dead address for minutes, and take `local` as a wish for a new cluster."""
    try:
        parts = urlsplit(f"//{address}")
        if not (parts.hostname and parts.port and parts.netloc == address):
            raise ValueError(address)
        with socket.socket() as probe:
            probe.settimeout(_PATIENCE_SECONDS)
            probe.connect((parts.hostname, parts.port))
            return Route(f"{probe.getpeername()[0]}:{parts.port}", probe.getsockname()[0])
    except (ValueError, TypeError) as error:
        raise ComparelearnError(
            f"A cluster's address is HOST:PORT, as in 10.0.0.1:6379, not {address!r}."
        ) from error
    except OSError as error:
        raise ComparelearnError(
            f"No cluster answers at {address}: {error.strerror or error}. "
            "`comparelearn cluster start` starts one, and prints its address."
        ) from error


def be_impatient(tries: int) -> None:
    """Before Ray's import. It would spend minutes on a port at which something else answers."""
    os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", str(tries))
    os.environ.setdefault("RAY_py_gcs_connect_timeout_s", str(_PATIENCE_SECONDS))


@contextlib.contextmanager
def connected(address: str) -> Iterator[None]:
    """A connection to the same cluster that is open already is used, and left open."""
    be_impatient(tries=1)
    ray = import_ray()
    head = reach(address).head
    if ray.is_initialized():
        if (current := ray.get_runtime_context().gcs_address) != head:
            raise ComparelearnError(f"This process is connected to Ray at {current}, not {head}.")
        yield
        return
    if not ray._private.services.find_node_ids():
        raise ComparelearnError(
            "This machine must be part of the cluster. Leave this running on it: "
            f"comparelearn cluster join {address} --cpus 0"
        )
    # Ray prints its news, such as the loss of a machine, to stdout.
    with contextlib.redirect_stdout(sys.stderr):
        with explaining_refusal(address):
            ray.init(head, log_to_driver=False, logging_level=logging.ERROR)
        try:
            yield
        finally:
            ray.shutdown()


@contextlib.contextmanager
def explaining_refusal(address: str) -> Iterator[None]:
    try:
        yield
    except import_ray().exceptions.AuthenticationError as error:
        raise ComparelearnError(
            f"The cluster at {address} lets in only those with its token. Copy ~/.ray/auth_token "
            "here from the machine that started it, or put that file's text in RAY_AUTH_TOKEN."
        ) from error
    except (ConnectionError, RuntimeError) as error:
        cause = str(error.__cause__ or error)
        reason = cause if "Version mismatch" in cause else "Is it the address of a Ray head?"
        raise ComparelearnError(f"Cannot connect to {address}. {reason}") from error
