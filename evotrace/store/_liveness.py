"""Telling whether the writer of a run is alive."""

import contextlib
import json
import os
import platform
import time
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from evotrace._interrupts import ignoring
from evotrace.store import _disk
from evotrace.store._claim import CLAIMS, this_machine, try_lock
from evotrace.store._journal import FORMAT_1_JOURNAL

# A writer that cannot be seen is given up after this long without a sign of life.
SILENT_SECONDS = 60.0
# On these, a lock that looks free is free for every host. Many cluster file systems grant a lock
# that only the same host sees.
_ONE_SET_OF_LOCKS = {
    *("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "overlay", "tmpfs", "apfs", "hfs"),
    *("ceph", "gfs2", "ocfs2"),
}
_OPTIONS_FOR_ONE_SET = {"local_lock=none", "flock"}  # NFS and Lustre


class Writer(StrEnum):
    """What is known of the process that writes a run."""

    #: The run has ended.
    NONE = "none"
    ALIVE = "alive"
    DEAD = "dead"
    #: This is a copy, made while the run was under way. Nothing writes to the copy.
    ELSEWHERE = "elsewhere"
    #: It cannot be told, as from another host on a file system without locks.
    UNKNOWN = "unknown"


class Sighting(NamedTuple):
    """A writer's state, the seconds since its last sign of life, and its claim's token."""

    writer: Writer
    silence: float | None = None
    token: str | None = None


def find_writer(folder: str, provenance: Mapping[str, Any]) -> Sighting:
    """Look for the writer of the run in a local folder."""
    with ignoring(OSError, ValueError, LookupError, TypeError, OverflowError, RecursionError):
        names = os.listdir(f"{folder}/{CLAIMS}") if _disk.exists(f"{folder}/{CLAIMS}") else []
        if tokens := [name for name in names if name.isalnum()]:
            return _by_claim(folder, max(tokens))
        if _disk.exists(f"{folder}/{FORMAT_1_JOURNAL}"):
            return Sighting(_by_format_1_lock(folder, provenance))
        return Sighting(Writer.ELSEWHERE)
    return Sighting(Writer.UNKNOWN)


def _by_claim(folder: str, token: str) -> Sighting:
    if not _disk.exists(path := f"{folder}/{CLAIMS}/{token}/{token}"):
        return Sighting(Writer.ELSEWHERE, None, token)
    with open(path, "rb") as file:
        is_free, status = try_lock(file.fileno(), exclusive=False), os.fstat(file.fileno())
        # Only a power cut leaves the file empty.
        claim = json.loads(file.read() or "null")
    kernel, namespace = this_machine()
    writer = Writer.UNKNOWN
    if is_free is False:
        writer = Writer.ALIVE
    elif claim is not None and (claim["kernel"] == kernel or _has_one_set_of_locks(folder)):
        if claim["inode"] != status.st_ino:
            writer = Writer.ELSEWHERE
        elif claim["locked"] and is_free:
            writer = Writer.DEAD
        elif (claim["kernel"], claim["namespace"]) == (kernel, namespace):
            writer = Writer.ALIVE if _has_run_since(claim["pid"], claim["time"]) else Writer.DEAD
    return Sighting(writer, max(0.0, time.time() - status.st_mtime), token)


def _by_format_1_lock(folder: str, provenance: Mapping[str, Any]) -> Writer:
    with open(f"{folder}/{FORMAT_1_JOURNAL}", "rb") as file:
        is_free = try_lock(file.fileno(), exclusive=False)
    if is_free is False:
        return Writer.ALIVE
    if provenance["host"] != platform.node():
        return Writer.DEAD if is_free and _has_one_set_of_locks(folder) else Writer.UNKNOWN
    if is_free:
        return Writer.DEAD
    written = os.stat(f"{folder}/{FORMAT_1_JOURNAL}").st_mtime
    return Writer.ALIVE if _has_run_since(provenance["pid"], written) else Writer.DEAD


def _has_run_since(pid: int, moment: float) -> bool:
    import psutil

    with contextlib.suppress(psutil.Error):  # another user's process may be hidden
        process = psutil.Process(pid)
        # A younger process has only inherited the number. The clocks differ by up to a second.
        return bool(process.status() != psutil.STATUS_ZOMBIE and process.create_time() < moment + 2)
    return bool(psutil.pid_exists(pid))


def _has_one_set_of_locks(folder: str) -> bool:
    import psutil

    mounts = {mount.mountpoint.rstrip("/"): mount for mount in psutil.disk_partitions(all=True)}
    above = [point for point in mounts if f"{folder}/".startswith(f"{point}/")]
    if not above:
        return False
    mount = mounts[max(above, key=len)]
    return mount.fstype in _ONE_SET_OF_LOCKS or bool(
        _OPTIONS_FOR_ONE_SET & {*mount.opts.split(",")}
    )
