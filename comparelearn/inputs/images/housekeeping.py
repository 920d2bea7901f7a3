"""The folders that systems and photo managers keep for themselves. docs/inputs.md lists them."""

import os
import re

FOLDERS = {
    "Windows": ("$RECYCLE.BIN", "RECYCLER", "System Volume Information", "FileHistory"),
    "macOS": ("__MACOSX", "Backups.backupdb", "Network Trash Folder", "Temporary Items"),
    "Linux and file servers": ("lost+found", "~snapshot"),
    "Synology": ("@eaDir", "#recycle", "#snapshot", "@sharesnap", "@synologydrive", "@tmp"),
    "QNAP": ("@Recycle", "Network Recycle Bin*", "@Recently-Snapshot", "@__thumb", "@Transcode"),
    "Apple Photos": ("iPod Photo Cache",),
    "Lightroom": ("*.lrdata", "*.lrcat-data"),
}
"""Recycle bins, snapshots, thumbnails and previews. Hidden ones, like .Trashes, need no entry."""

LIBRARIES = {
    "Apple Photos": (
        *("*.photoslibrary", "*.photolibrary", "*.aplibrary", "iPhoto Library"),
        *("*.migratedphotolibrary", "*.migratedaplibrary"),
    ),
    "Lightroom": ("*.lrlibrary/*",),  # It has a folder for each account.
}
"""Folders in which every subfolder is the program's own, except those in ORIGINALS."""

ORIGINALS = ("originals", "masters")

HIDDEN_FILES = (".", "AlbumArt_{", "AlbumArtSmall.")
"""How hidden files' names start. Windows hides its thumbnails of album covers by an attribute."""


def _ending_in(patterns: dict[str, tuple[str, ...]]) -> re.Pattern[str]:
    listed = (re.escape(pattern) for own in patterns.values() for pattern in own)
    return re.compile(f"(?:.*/)?(?:{'|'.join(listed)})".replace(r"\*", "[^/]*"), re.I | re.S)


_FOLDER, _LIBRARY = _ending_in(FOLDERS), _ending_in(LIBRARIES)


def is_housekeeping(folder: str) -> bool:
    """Whether a folder, given by its path, is one that a program keeps for itself."""
    *above, name = folder.rsplit(os.sep, 3)[-3:]
    if _FOLDER.fullmatch(name):
        return True
    return name.lower() not in ORIGINALS and bool(_LIBRARY.fullmatch("/".join(above)))
