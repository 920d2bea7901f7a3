"""When a file last changed in any way. Tools that edit it can keep its date, but not this."""

import functools
import os
import sys
from typing import Any

_READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING, _BACKUP_SEMANTICS = 0x80, 0x7, 3, 0x0200_0000
_FILE_BASIC_INFO = 0
_TICKS_FROM_1601_TO_1970, _NANOSECONDS_IN_A_TICK = 116_444_736_000_000_000, 100


def change_time(path: str | os.PathLike[str], status: os.stat_result) -> int:
    """In nanoseconds since 1970. `status` is the file's own."""
    if sys.platform != "win32":
        return status.st_ctime_ns
    # There, st_ctime is the creation time, which a file inherits from the one that it replaces.
    if ticks := _windows_change_ticks(os.fspath(path)):
        return (ticks - _TICKS_FROM_1601_TO_1970) * _NANOSECONDS_IN_A_TICK
    return max(status.st_ctime_ns, status.st_mtime_ns)


def _windows_change_ticks(path: str) -> int:
    """0 where the file system keeps no change time, as FAT, or does not tell it."""
    import ctypes

    windows = _kernel32()
    # Without the right to read its content, opening does not fetch a file from a cloud drive.
    handle = windows.CreateFileW(
        path, _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, _BACKUP_SEMANTICS, None
    )
    if handle == ctypes.c_void_p(-1).value:
        return 0
    info = (ctypes.c_int64 * 5)()
    try:
        windows.GetFileInformationByHandleEx(handle, _FILE_BASIC_INFO, info, ctypes.sizeof(info))
    finally:
        windows.CloseHandle(handle)
    _created, _accessed, _written, changed, _attributes = info
    return int(changed)


@functools.cache
def _kernel32() -> Any:
    import ctypes

    pointer, number = ctypes.c_void_p, ctypes.c_uint32
    windows = ctypes.WinDLL("kernel32")  # type: ignore[attr-defined, unused-ignore]
    create = windows.CreateFileW
    create.argtypes = ctypes.c_wchar_p, number, number, pointer, number, number, pointer
    create.restype = pointer
    windows.GetFileInformationByHandleEx.argtypes = pointer, ctypes.c_int, pointer, number
    windows.CloseHandle.argtypes = (pointer,)
    return windows
