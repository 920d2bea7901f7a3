"""Run the app on a loopback port."""

import errno
import socket

import uvicorn

from comparelearn.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.learners.base import one_blas_thread
from comparelearn.web.app import create_app

_HOST = "127.0.0.1"


class Server:
    """Listens from the moment that it is made. Port 0 takes any that is free."""

    def __init__(self, context: Context, port: int) -> None:
        if not 0 <= port <= 65535:
            raise ComparelearnError(f"--port must be from 0 to 65535, not {port}.")
        context.name()  # A workspace that cannot be opened is refused now, not in the browser.
        try:
            self._socket = socket.create_server((_HOST, port))
        except OSError as error:
            cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
            raise ComparelearnError(
                f"Cannot listen on port {port}: {cause}. Choose another with --port."
            ) from error
        self.url = f"http://{_HOST}:{self._socket.getsockname()[1]}/"
        config = uvicorn.Config(
            create_app(context),
            log_level="warning",
            ws="none",
            lifespan="off",
            proxy_headers=False,
            timeout_keep_alive=60,
            timeout_graceful_shutdown=5,
        )
        self._uvicorn = uvicorn.Server(config)

    def run(self) -> None:
        """Until Ctrl-C, or `stop` from another thread."""
        # Requests have threads of their own, and would change this limit under each other.
        with self._socket, one_blas_thread():
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True
