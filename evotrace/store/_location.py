"""Where a store's files are: a folder, a zip file or an fsspec URL."""

import contextlib
import io
import os
import re
import shutil
import stat
from pathlib import PurePosixPath
from typing import IO, Any

from evotrace._interrupts import ignoring, pass_on
from evotrace.errors import StoreError
from evotrace.store import _disk
from evotrace.store._folder import DOCUMENT, run_numbers

# Where runs must be found by asking for them, this many numbers in a row may be missing.
_MAX_GAP = 32


class Location:
    """Read-only access to the files under one path.

    Attributes:
        is_local: Whether it is a folder that this machine has mounted.
        is_archive: Whether it lies in a zip file.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        text = os.fspath(path)
        self._remote: Any = None
        self._query = ""
        if "://" not in text:
            text = os.path.expanduser(text)
            text = os.path.realpath(text, strict=_disk.exists(text))
        self.path = self._root = text
        self.is_archive = self._is_web = False
        try:
            if "://" in text:
                self._open_url(text)
            elif _disk.exists(text) and not stat.S_ISDIR(os.stat(text).st_mode):
                self._enter_zip(open(text, "rb"))  # noqa: SIM115
        except StoreError:
            raise
        except Exception as error:  # each file system has errors of its own
            pass_on(error)
            reason = "there is no such file" if isinstance(error, FileNotFoundError) else error
            raise StoreError(f"Cannot open {text}: {reason}") from error
        self.is_local = self._remote is None

    def __reduce__(self) -> tuple[type["Location"], tuple[str]]:
        return Location, (self.path,)

    def name(self, key: str) -> str:
        """How messages refer to a file."""
        return f"{self.path}/{key}"

    def local_path(self, key: str) -> str:
        return f"{self._root}/{key}"

    def read(self, key: str) -> bytes | None:
        """A file's content, or None if there is no such file."""
        try:
            if self._remote is not None:
                return bytes(self._remote.cat_file(self._join(key)))
            with open(self.local_path(key), "rb", buffering=0) as file:
                return file.read()
        except Exception as error:
            if self._remote is None:
                pass_on(error)
            # A public bucket that may not be listed answers 403 for what it lacks.
            is_hidden = key != DOCUMENT and getattr(error, "status", None) == 403
            if is_hidden or isinstance(error, FileNotFoundError | NotADirectoryError | KeyError):
                return None
            raise StoreError(f"Cannot read {self.name(key)}: {error}") from error

    def open_journal(self, key: str) -> IO[bytes]:
        """A file that may be large or absent."""
        if self._remote is None:
            with ignoring(OSError):
                return open(self.local_path(key), "rb")
        return io.BytesIO(self.read(key) or b"")

    def exists(self, key: str) -> bool:
        if self._remote is None:
            return _disk.exists(self.local_path(key))
        return bool(self._remote.exists(self._join(key)))

    def run_numbers(self) -> list[int]:
        """The runs directly under the path, oldest first."""
        if self._remote is None:
            return run_numbers(os.listdir(self._root))
        listed: list[int] = []
        # A static host lists no folder, or answers with a page of its own.
        with contextlib.suppress(Exception if self._is_web else PermissionError):
            entries = self._remote.ls(self._join(""), detail=False, refresh=True)
            listed = run_numbers({entry.rstrip("/").rpartition("/")[2] for entry in entries})
            if listed or not self._is_web:
                return listed
        number = 0
        while number <= (listed[-1] if listed else -1) + _MAX_GAP + 1:
            # Some hosts answer every unknown address with their front page.
            if (self.read(f"{number}/{DOCUMENT}") or b"").startswith(b"{"):
                listed.append(number)
            number += 1
        return listed

    def _join(self, key: str) -> str:
        return (f"{self._root.rstrip('/')}/{key}" if self._root else key) + self._query

    def _open_url(self, url: str) -> None:
        from fsspec.core import url_to_fs

        self._remote, self._root = url_to_fs(url)
        address = self._root
        self.is_archive = url.startswith("zip:")
        self._is_web = not self.is_archive and bool(re.search(r"(^|::)https?://", url))
        if self._is_web:
            self._root, mark, query = address.partition("?")
            self._query = mark + query
        if url.startswith("file://") and os.path.isdir(address):
            self._remote = None
        elif not self.is_archive and (self._root.lower().endswith(".zip") or self._is_zip(address)):
            self._enter_zip(self._seekable(address))

    def _is_zip(self, address: str) -> bool:
        """A link that shares a file seldom ends in its name."""
        with contextlib.suppress(Exception):
            if not self.exists(DOCUMENT):
                with self._remote.open(address, block_size=0) as file:
                    return bool(file.read(2) == b"PK")
        return False

    def _seekable(self, address: str) -> IO[bytes]:
        file: IO[bytes] = self._remote.open(address)
        with contextlib.suppress(ValueError, OSError):
            file.seek(-1, os.SEEK_END)
            file.read(1)
            return file
        import tempfile

        # The server sends no part of a file, only all of it.
        file = tempfile.TemporaryFile()  # noqa: SIM115
        with self._remote.open(address, block_size=0) as stream:
            shutil.copyfileobj(stream, file)
        return file

    def _enter_zip(self, file: IO[bytes]) -> None:
        import zipfile

        from fsspec.implementations.zip import ZipFileSystem

        try:
            self._remote = ZipFileSystem(file, skip_instance_cache=True)
        except zipfile.BadZipFile as error:
            file.close()
            raise StoreError(
                f"{self.path} is a file, not a store's folder or a zip of one."
            ) from error
        self.is_archive, self._is_web, self._query = True, False, ""
        # An archive usually has the store's folder at its top.
        files = map(PurePosixPath, self._remote.zip.namelist())
        nodes = {file.parent for file in files if file.name == DOCUMENT}
        tops = sorted(node for node in nodes if nodes.isdisjoint(node.parents))
        if len(tops) > 1:
            raise ValueError(
                f"it holds {len(tops)} stores, such as {tops[0]} and {tops[1]}. "
                f"Unzip it, or name one: zip://{tops[0]}::{self.path}"
            )
        self._root = "/".join(tops[0].parts) if tops else ""
