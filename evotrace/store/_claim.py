"""A process's claim to be the one writer of a run.

The claim is the folder ``.writer/<token>`` in the run's folder. Every file that the writer
publishes is drafted there. To take a run over is to rename that folder: of several rivals one
succeeds, and from then on the old writer cannot publish anything, even if it is alive.
"""

import functools
import json
import math
import os
import platform
import sys
import time

from evotrace._interrupts import ignoring, pass_on
from evotrace.store import _disk
from evotrace.store._folder import staging_name

if sys.platform != "win32":
    import fcntl

CLAIMS = ".writer"
SIGN_OF_LIFE_SECONDS = 5.0
# A sweep may have thousands of runs open. Only this many keep their lock and journal open.
_MAX_WITH_DESCRIPTORS = 8

_held: dict["Claim", None] = {}
_last_sign = -math.inf


class Claim:
    """One writer's claim.

    Attributes:
        token: Its name. Later claims sort after earlier ones.
        folder: The folder of the run, which changes when a staged run is published.
        keeps_descriptors: Whether this is one of the few runs that may keep files open.
    """

    def __init__(self, folder: str) -> None:
        self.token = f"{int(time.time()):010x}{os.urandom(6).hex()}"
        self.folder = folder
        self.keeps_descriptors = False
        self._descriptor: int | None = None

    @property
    def drafts(self) -> str:
        return f"{self.folder}/{CLAIMS}/{self.token}"

    @property
    def is_held(self) -> bool:
        """False once the run has been taken over, moved or deleted."""
        return _disk.exists(self.drafts)

    def make(self) -> None:
        """Claim a staged run, which nobody else can see."""
        os.mkdir(f"{self.folder}/{CLAIMS}")
        os.mkdir(self.drafts)
        self._describe(self.drafts)

    def take(self, token: str | None) -> None:
        """Take the place of the claim with this token, or of none. Raises OSError if too late."""
        claims = f"{self.folder}/{CLAIMS}"
        if token is not None:
            if self.token <= token:  # made in the same second, or by a clock that is behind
                self.token = token + os.urandom(3).hex()
            for older in [name for name in os.listdir(claims) if name < token]:  # in a copy
                _disk.remove_tree(f"{claims}/{older}")
            self._describe(f"{claims}/{token}")
            return os.rename(f"{claims}/{token}", self.drafts)
        staged = f"{self.folder}/{staging_name()}"
        try:
            os.mkdir(staged)
            os.mkdir(f"{staged}/{self.token}")
            self._describe(f"{staged}/{self.token}")
            with ignoring(OSError):
                os.rmdir(claims)
            return os.rename(staged, claims)
        finally:
            _disk.remove_tree(staged)

    def let_go(self) -> None:
        """Stop being the writer, and leave the claim as a killed writer would."""
        _held.pop(self, None)
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)

    def remove(self) -> None:
        self.let_go()
        _disk.remove_tree(self.drafts)
        with ignoring(OSError):
            os.rmdir(f"{self.folder}/{CLAIMS}")

    def _describe(self, folder: str) -> None:
        """Write the file that tells others who the writer is, and lock it."""
        n_open = sum([claim.keeps_descriptors for claim in list(_held)])
        self.keeps_descriptors = n_open < _MAX_WITH_DESCRIPTORS
        _held[self] = None
        descriptor = self._descriptor = os.open(
            f"{folder}/{self.token}", os.O_RDWR | os.O_CREAT | _disk.BINARY, 0o666
        )
        is_locked = self.keeps_descriptors and bool(try_lock(descriptor, exclusive=True))
        kernel, namespace = this_machine()
        facts = {"kernel": kernel, "namespace": namespace, "pid": os.getpid(), "time": time.time()}
        facts |= {"inode": os.fstat(descriptor).st_ino, "locked": is_locked}
        _disk.write_all(descriptor, json.dumps(facts).encode())
        if not is_locked:  # Windows renames no folder that holds an open file
            self._descriptor = None
            os.close(descriptor)


def give_signs_of_life() -> None:
    """Touch each claim of this process, if that is due."""
    global _last_sign
    if time.monotonic() >= _last_sign + SIGN_OF_LIFE_SECONDS:
        _last_sign = time.monotonic()
        for claim in list(_held):
            with ignoring(OSError):
                os.utime(f"{claim.drafts}/{claim.token}")


@functools.cache
def this_machine() -> tuple[str, int]:
    """What processes have in common if they see each other's locks, and each other's pids."""
    with ignoring(OSError), open("/proc/sys/kernel/random/boot_id", "rb") as file:
        return file.read().strip().decode(), os.stat("/proc/self/ns/pid").st_ino
    return platform.node(), 0


def try_lock(descriptor: int, exclusive: bool) -> bool | None:
    """Whether the file could be locked; None on a file system without locks."""
    if sys.platform != "win32":
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except OSError as error:
            pass_on(error)
            return False if isinstance(error, BlockingIOError) else None
        return True
    return None


def _let_go_of_inherited() -> None:
    # An orphaned pool worker would otherwise make a killed run look alive.
    for claim in list(_held):
        claim.let_go()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_let_go_of_inherited)
