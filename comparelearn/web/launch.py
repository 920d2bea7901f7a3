"""Open the app in the default browser."""

import contextlib
import html
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def opened_in_browser(url: str) -> Iterator[None]:
    """Open a private file that leads to `url`, and that lasts as long as the block.

    Any account can read the browser's command line, so the token must not be on it.
    """
    with tempfile.TemporaryDirectory(prefix="comparelearn-") as folder:
        page = Path(folder, "open.html")
        page.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(url)}">')
        # For a browser in the terminal, the call returns only when that ends.
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield
