"""Read a text file that a person saved."""

from pathlib import Path

import webencodings

from comparelearn.errors import ComparelearnError


def read_text(path: Path) -> str:
    """Read a file as UTF-8, or in the encoding that its byte-order mark names."""
    try:
        text: str = webencodings.decode(path.read_bytes(), "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        raise ComparelearnError(
            f"{path} is not UTF-8 text (see byte {error.start + 1}), and its encoding cannot be "
            'detected reliably. Save it as UTF-8; in a spreadsheet, choose "CSV UTF-8".'
        ) from error
    return text
