"""The command that starts the browser app."""

import contextlib
import os
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from comparelearn import Workspace
from comparelearn.cli.app import COMMON, DAILY, EMBEDDING, Common, Embedding, app
from comparelearn.cli.output import print_json, progress_bars, tell
from comparelearn.errors import ComparelearnError
from comparelearn.utils.extras import import_extra
from comparelearn.utils.paths import absolute
from comparelearn.utils.printable import list_problems
from comparelearn.utils.progress import Progress

if TYPE_CHECKING:
    from comparelearn.web.server import Server


@app.command(group=DAILY, sort_key=15)
def serve(
    *sources: str,
    port: int = 8765,
    in_browser: Annotated[bool, Parameter(name="--open", show_default=False)] = False,
    embedding: Embedding = EMBEDDING,
    common: Common = COMMON,
) -> None:
    """Search and teach by clicking, in a browser on this machine.

    The printed address carries a secret token. Set COMPARELEARN_TOKEN to choose it.

    Args:
        sources: Folders to index meanwhile. The page shows the progress and the first images.
        port: The port to listen on, at 127.0.0.1; 0 for any that is free.
        in_browser: Also open the app in the default browser.
    """
    for module in ("fastapi", "uvicorn", "python_multipart"):
        import_extra(module, "The browser app", "serve")
    from comparelearn.web.launch import opened_in_browser
    from comparelearn.web.server import Server

    for place in map(absolute, sources):
        if not os.path.exists(place):
            raise ComparelearnError(f"Cannot index {place}: there is no such folder or file.")
    workspace = Workspace(common.workspace, **asdict(embedding))
    server = Server(workspace, port)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        thread = stack.enter_context(server.running())
        try:
            with server.indexing() if sources else contextlib.nullcontext() as in_page:
                _announce(server, workspace, common)
                if in_browser:
                    stack.enter_context(opened_in_browser(server.url))
                if in_page:  # On this thread, so that Ctrl-C stops it as it stops `index`.
                    _index(sources, in_page, embedding, common)
        except (ComparelearnError, OSError) as error:
            tell(f"error: {error}\nThe app goes on with what is indexed.")
        while thread.is_alive():
            thread.join(0.5)  # On Windows, Ctrl-C cannot interrupt a wait without a limit.


def _announce(server: "Server", workspace: Workspace, common: Common) -> None:
    if common.json:
        print_json({"url": server.url, "token": server.token})
    else:
        print(server.url)
    sys.stdout.flush()
    tell(
        f"Serving the workspace {workspace.folder}. Open that address in a browser, and keep it "
        "to yourself: it gives access to your images. Ctrl-C stops the app."
    )


def _index(
    sources: tuple[str, ...], in_page: Progress, embedding: Embedding, common: Common
) -> None:
    with progress_bars() as in_terminal:

        def progress(task: str, done: int, total: int | None) -> None:
            in_terminal(task, done, total)
            in_page(task, done, total)

        report = Workspace(common.workspace, **asdict(embedding), progress=progress).index(*sources)
    tell(f"Indexed: {report.embedded:,} embedded, {report.unchanged:,} unchanged.")
    if report.skipped:
        reasons = {str(each.path): each.reason for each in report.skipped}
        tell(list_problems(f"{len(reasons):,} skipped:", reasons))
