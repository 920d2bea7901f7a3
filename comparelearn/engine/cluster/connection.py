"""Connect this process to a running cluster, as its driver."""

import contextlib
import logging
import os
import socket
import sys
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

from comparelearn.engine.cluster.privacy import import_ray
from comparelearn.errors import ComparelearnError

_TIMEOUT_SECONDS = 5


class Route(NamedTuple):
    head: str
    """The head's address, as IP:PORT."""
    own_ip: str
    """This machine's address, as the head sees it."""


def find_route(address: str) -> Route:
    """Check that something listens at the address, and resolve it.

    Ray itself would retry a dead address for minutes, and start a new cluster for `local`.
    """
    try:
        parts = urlsplit(f"//{address}")
        if not (parts.hostname and parts.port and parts.netloc == address):
            raise ValueError(address)
        with socket.socket() as probe:
            probe.settimeout(_TIMEOUT_SECONDS)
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


def shorten_timeouts(tries: int) -> None:
    """Make Ray give up within seconds if another program has the port. Call before importing it."""
    os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", str(tries))
    os.environ.setdefault("RAY_py_gcs_connect_timeout_s", str(_TIMEOUT_SECONDS))


@contextlib.contextmanager
def connected(address: str) -> Iterator[None]:
    """Connect for the length of the block. An existing connection is reused, and left open."""
    shorten_timeouts(tries=1)
    ray = import_ray()
    head = find_route(address).head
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
    # Ray prints notices, such as the loss of a machine, to stdout.
    with contextlib.redirect_stdout(sys.stderr):
        with explaining_refusal(address):
            ray.init(head, log_to_driver=False, logging_level=logging.ERROR)
        try:
            yield
        finally:
            ray.shutdown()


@contextlib.contextmanager
def explaining_refusal(address: str) -> Iterator[None]:
    """Turn Ray's connection errors into messages that say what to do."""
    try:
        yield
    except import_ray().exceptions.AuthenticationError as error:
        raise ComparelearnError(
            f"The cluster at {address} requires its token. Copy ~/.ray/auth_token "
            "here from the machine that started it, or put that file's text in RAY_AUTH_TOKEN."
        ) from error
    except (ConnectionError, RuntimeError) as error:
        cause = str(error.__cause__ or error)
        reason = cause if "Version mismatch" in cause else "Is it the address of a Ray head?"
        raise ComparelearnError(f"Cannot connect to {address}. {reason}") from error
