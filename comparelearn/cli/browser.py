"""The command that starts the browser app."""

import contextlib
import sys
from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from comparelearn import Workspace
from comparelearn.cli.app import COMMON, DAILY, EMBEDDING, Common, Embedding, app
from comparelearn.cli.output import print_json, tell
from comparelearn.extras import import_extra


@app.command(group=DAILY, sort_key=15)
def serve(
    *,
    port: int = 8765,
    in_browser: Annotated[bool, Parameter(name="--open", show_default=False)] = False,
    embedding: Embedding = EMBEDDING,
    common: Common = COMMON,
) -> None:
    """Search and teach by clicking, in a browser on this machine.

    Args:
        port: The port to listen on, at 127.0.0.1; 0 for any that is free.
        in_browser: Also open the app in the default browser.
    """
    for module in ("fastapi", "uvicorn"):
        import_extra(module, "The browser app", "serve")
    import webbrowser

    from comparelearn.web.server import Server

    workspace = Workspace(common.workspace, **asdict(embedding))
    server = Server(workspace, port)
    if common.json:
        print_json({"url": server.url})
    else:
        print(server.url)
    sys.stdout.flush()
    tell(
        f"Serving the workspace {workspace.folder}. "
        "Open that address in a browser; Ctrl-C stops it."
    )
    if in_browser:
        webbrowser.open(server.url)
    with contextlib.suppress(KeyboardInterrupt):
        server.run()
