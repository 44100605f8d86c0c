"""Making a store's folder and numbering its runs, without touching anyone else's files.

``evotrace run`` checks its store before numpy may be loaded, so this module does without it.
"""

import errno
import json
import os
import time
from collections.abc import Iterable
from pathlib import Path

from evotrace._interrupts import ignoring, pass_on
from evotrace.errors import StoreError
from evotrace.store import _disk

DOCUMENT = "zarr.json"
STAGING = ".evotrace-"

# It is the same for all stores, so racing writers agree.
_STORE_DOCUMENT = json.dumps(
    {"zarr_format": 3, "node_type": "group", "attributes": {"evotrace": {"node": "store"}}}
).encode()
# What file managers, notebooks, version control and file systems leave in an empty folder.
_CLUTTER = {
    *(".ds_store", ".localized", "icon\r", ".fseventsd", ".spotlight-v100", ".trashes"),
    *("thumbs.db", "desktop.ini", "$recycle.bin", "system volume information"),
    *(".directory", "lost+found", ".snapshot", "@eadir"),
    *(".ipynb_checkpoints", ".gitkeep", ".keep", ".gitignore", ".snakemake_timestamp"),
}
_CLUTTER_PREFIXES = (STAGING, "._", ".nfs", ".trash-")
# These say nothing about the path, and may pass.
_PASSING = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE, errno.ENFILE, errno.EIO)
_LISTING_SECONDS = 10.0

# The run that this process published last: its store, number and inode, and when it listed.
_last_published = "", 0, 0, 0.0


def prepare_store(path: str | os.PathLike[str]) -> Path:
    """Make the store if it is new, check that it can be written, and give its absolute path.

    A full disk is no error here: the writer warns of it, and tries again.
    """
    text = os.fspath(path)
    if "://" in text or text.lower().endswith(".zip"):
        raise StoreError(f"Cannot record to {text}: give a local folder, and copy or zip it later.")
    if not text:
        raise StoreError("Cannot record to an empty path: give a folder.")
    root = os.path.expanduser(text)
    try:
        root = root if os.path.isabs(root) else os.path.join(os.getcwd(), root)
        _make_folders(root)
        root = os.path.realpath(root, strict=True)
        _write_document(root)
    except StoreError:
        raise
    except OSError as error:
        pass_on(error)
        if error.errno not in _PASSING:
            reason = "give a folder, not a file" if error.errno == errno.ENOTDIR else error.strerror
            raise StoreError(f"Cannot record to {root}: {reason}.") from error
    return Path(root)


def ensure_store(root: str) -> None:
    """Make the store if the disk was full when its trace began, or if it has been deleted."""
    if not _disk.exists(f"{root}/{DOCUMENT}"):
        _make_folders(root)
        _write_document(root)


def _make_folders(path: str) -> None:
    if not _disk.exists(path):
        if (parent := os.path.dirname(path)) != path:
            _make_folders(parent)
        _disk.make_folder(path)


def _write_document(root: str) -> None:
    """Write the store's document if it has none. Either way, prove that the folder is writable."""
    document = f"{root}/{DOCUMENT}"
    # List before looking again: a racing writer publishes the document before any run.
    names = [] if _disk.exists(document) else [name.lower() for name in os.listdir(root)]
    if is_new := not _disk.exists(document):
        is_ours = _CLUTTER.issuperset([n for n in names if not n.startswith(_CLUTTER_PREFIXES)])
    else:
        with open(document, "rb") as file:
            is_ours = node_kind(file.read()) == "store"
    if not is_ours:
        raise StoreError(
            f"Cannot record to {root}: it holds files and is not an evotrace store. "
            "Give a new or empty folder."
        )
    draft = f"{root}/{staging_name()}"
    try:
        _disk.write_file(draft, _STORE_DOCUMENT if is_new else b"")
        if is_new:
            _disk.replace(draft, document)
    finally:
        _disk.remove(draft)


def node_kind(raw: bytes) -> str | None:
    """``"store"`` or ``"run"`` for a document of ours, and None for any other."""
    with ignoring(ValueError, LookupError, TypeError, RecursionError):
        return str(json.loads(raw)["attributes"]["evotrace"]["node"])
    return None


def staging_name() -> str:
    return STAGING + os.urandom(8).hex()


def run_numbers(names: Iterable[str]) -> list[int]:
    """The runs among a store's entries, oldest first."""
    numbers = [name for name in names if name.isdigit() and name.isascii()]
    return sorted([int(name) for name in numbers if name[0] != "0" or name == "0"])


def runs_in(root: str | os.PathLike[str]) -> list[int]:
    """The runs of a local store; none if it has gone."""
    with ignoring(OSError):
        return run_numbers(os.listdir(root))
    return []


def next_number(root: str | os.PathLike[str]) -> int:
    """The number that a new run would get. In a sweep, this seldom lists the store."""
    return _next_number(os.fspath(root))[0]


def _next_number(root: str) -> tuple[int, float]:
    last_root, number, inode, listed = _last_published
    if last_root == root and time.monotonic() < listed + _LISTING_SECONDS:
        with ignoring(OSError):
            if os.stat(f"{root}/{number}").st_ino == inode:
                while _disk.exists(f"{root}/{number}"):
                    number += 1
                return number, listed
    return max(runs_in(root), default=-1) + 1, time.monotonic()


def publish_run(root: str, staged: str) -> str:
    """Give a staged run the next free number. The rename decides between racing writers."""
    global _last_published
    inode = os.stat(staged).st_ino
    number, listed = _next_number(root)
    while True:
        try:
            os.rename(staged, path := f"{root}/{number}")
        except OSError as error:
            pass_on(error)
            if not _disk.exists(path):
                raise
            number += 1
        else:
            _last_published = root, number, inode, listed
            return path
