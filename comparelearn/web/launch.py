"""Open the app in the default browser."""

import contextlib
import html
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from pathlib import Path

_SECONDS = 60


@contextlib.contextmanager
def opened_in_browser(url: str) -> Iterator[None]:
    """Open a private file that leads to `url`, and that lasts for a minute or to the block's end.

    Any account can read the browser's command line, so the token must not be on it. The file is
    in the home folder, and not hidden: a browser from a snap, as on Ubuntu, can read nothing else.
    """
    folder = tempfile.TemporaryDirectory(prefix="comparelearn-", dir=Path.home())
    removal = threading.Timer(_SECONDS, folder.cleanup)
    with folder, contextlib.ExitStack() as stack:
        removal.start()
        stack.callback(removal.cancel)
        page = Path(folder.name, "open.html")
        page.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(url)}">')
        # For a browser in the terminal, the call returns only when that ends.
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield
