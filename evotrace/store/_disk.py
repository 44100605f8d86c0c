"""File operations that let a signal handler's exception through.

``os.path.exists``, ``os.makedirs``, ``Path.resolve`` and ``shutil.rmtree`` swallow any OSError,
and the TimeoutError of a user's time limit is one.
"""

import errno
import os
import sys
import time

from evotrace._interrupts import ignoring, pass_on

BINARY = getattr(os, "O_BINARY", 0)
# Not every system can sync a folder.
_CANNOT_SYNC = errno.EINVAL, errno.ENOTSUP, errno.EACCES, errno.EPERM, errno.EBADF, errno.EROFS


def exists(path: str) -> bool:
    return os.access(path, os.F_OK)


def make_folder(path: str) -> None:
    with ignoring(FileExistsError):
        os.mkdir(path)


def remove(path: str) -> None:
    with ignoring(OSError):
        os.unlink(path)


def remove_tree(path: str) -> None:
    """Remove as much as possible of a folder of ours."""
    with ignoring(OSError):
        for entry in list(os.scandir(path)):
            (remove_tree if entry.is_dir(follow_symlinks=False) else remove)(entry.path)
        os.rmdir(path)


def write_file(path: str, content: bytes) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | BINARY, 0o666)
    try:
        write_all(descriptor, content)
    finally:
        os.close(descriptor)


def write_all(descriptor: int, content: bytes | bytearray | memoryview) -> None:
    while (written := os.write(descriptor, content)) < len(content):
        content = memoryview(content)[written:]


def replace(draft: str, path: str) -> None:
    """Rename a file over another, so that a reader sees all of the old one or all of the new."""
    # Windows refuses while a reader has the file open.
    for pause in (0.01, 0.05, 0.2) if sys.platform == "win32" else ():
        with ignoring(PermissionError):
            return os.replace(draft, path)
        time.sleep(pause)
    return os.replace(draft, path)


def sync(path: str) -> None:
    """Wait until a file, or a folder's list of names, would survive a power cut."""
    try:
        descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        pass_on(error)
        if error.errno not in _CANNOT_SYNC:
            raise
