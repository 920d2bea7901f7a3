"""Run the app on a loopback port."""

import contextlib
import errno
import os
import re
import secrets
import socket
import threading
from collections.abc import Iterator

import scipy.linalg  # noqa: F401  # Loads SciPy's BLAS: `run` can limit only loaded libraries.
import uvicorn

from comparelearn import Workspace
from comparelearn.errors import ComparelearnError
from comparelearn.utils.parallel import one_blas_thread
from comparelearn.utils.printable import printable
from comparelearn.utils.progress import Progress
from comparelearn.web.app import create_app
from comparelearn.web.fitter import Fitter
from comparelearn.web.schemas import Task
from comparelearn.web.state import AppState

TOKEN_VARIABLE = "COMPARELEARN_TOKEN"

_HOST = "127.0.0.1"


class Server:
    """The app's HTTP server. It listens as soon as it is created. Port 0 takes any free port.

    Attributes:
        token: The secret without which nothing of the workspace is served.
        url: The address to open, which carries the token.
    """

    def __init__(self, workspace: Workspace, port: int) -> None:
        if not 0 <= port <= 65535:
            raise ComparelearnError(f"--port must be from 0 to 65535, not {port}.")
        self.token = _token()
        workspace.status()  # Refuse a workspace that cannot be opened now, not in the browser.
        self._socket = _listen(port)
        self.url = f"http://{_HOST}:{self._socket.getsockname()[1]}/?token={self.token}"
        self._state = AppState(workspace, Fitter(workspace))
        config = uvicorn.Config(
            create_app(self._state, self.token),
            log_level="warning",
            ws="none",
            lifespan="off",
            proxy_headers=False,
            timeout_keep_alive=60,
            timeout_graceful_shutdown=5,
        )
        self._uvicorn = uvicorn.Server(config)

    def run(self) -> None:
        """Serve until another thread calls `stop`."""
        # Fitting sets this process-wide limit and then restores the old one. Requests run on
        # threads, so they would undo it for each other unless it is set throughout.
        with one_blas_thread(), self._socket, self._state.fitter.running():
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True

    @contextlib.contextmanager
    def running(self) -> Iterator[threading.Thread]:
        """Serve on another thread for as long as the block lasts."""
        thread = threading.Thread(target=self.run, name="server", daemon=True)
        thread.start()
        try:
            yield thread
        finally:
            self.stop()
            thread.join()

    @contextlib.contextmanager
    def indexing(self) -> Iterator[Progress]:
        """Have the page show that images are being indexed, and the progress that it is given.

        The page also shows why the block has failed.
        """

        def show(task: str, done: int, total: int | None) -> None:
            self._state.indexing = Task(name=printable(task), done=done, total=total)

        show("Starting", 0, None)
        try:
            yield show
        except (ComparelearnError, OSError) as error:
            self._state.index_problem = str(error)
            raise
        finally:
            self._state.indexing = None


def _token() -> str:
    token = os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(32)
    if not re.fullmatch(r"[\w-]{16,256}", token, re.ASCII):
        raise ComparelearnError(
            f"{TOKEN_VARIABLE} must be 16 to 256 letters, digits, hyphens or underscores."
        )
    return token


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise ComparelearnError(
            f"Cannot listen on port {port}: {cause}. Choose another with --port."
        ) from error
    # asyncio sets this only on sockets of its own. Without it, a small answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
