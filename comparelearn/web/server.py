"""Run the app on a loopback port."""

import errno
import socket

import scipy.linalg  # noqa: F401  # Loads SciPy's BLAS: `run` can limit only loaded libraries.
import threadpoolctl
import uvicorn

from comparelearn.errors import ComparelearnError
from comparelearn.web.app import create_app
from comparelearn.workspace import Workspace

_HOST = "127.0.0.1"


class Server:
    """The app's HTTP server. It listens as soon as it is created. Port 0 takes any free port."""

    def __init__(self, workspace: Workspace, port: int) -> None:
        if not 0 <= port <= 65535:
            raise ComparelearnError(f"--port must be from 0 to 65535, not {port}.")
        workspace.status()  # Refuse a workspace that cannot be opened now, not in the browser.
        try:
            self._socket = socket.create_server((_HOST, port))
        except OSError as error:
            cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
            raise ComparelearnError(
                f"Cannot listen on port {port}: {cause}. Choose another with --port."
            ) from error
        self.url = f"http://{_HOST}:{self._socket.getsockname()[1]}/"
        config = uvicorn.Config(
            create_app(workspace),
            log_level="warning",
            ws="none",
            lifespan="off",
            proxy_headers=False,
            timeout_keep_alive=60,
            timeout_graceful_shutdown=5,
        )
        self._uvicorn = uvicorn.Server(config)

    def run(self) -> None:
        """Serve until Ctrl-C, or until another thread calls `stop`."""
        # Fitting sets this process-wide limit and then restores the old one. Requests run on
        # threads, so they would undo it for each other unless it is set throughout.
        with self._socket, threadpoolctl.threadpool_limits(limits=1, user_api="blas"):
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True
