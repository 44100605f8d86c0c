"""A run's folder, and writing one commit to it."""

import os
import shutil
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evotrace._interrupts import ignoring
from evotrace.model import Array, ArraySpec
from evotrace.store import _disk
from evotrace.store._chunks import chunk_name, chunk_rows, encode_chunk
from evotrace.store._claim import CLAIMS, Claim
from evotrace.store._documents import array_document, run_document
from evotrace.store._folder import DOCUMENT, ensure_store, publish_run, runs_in, staging_name

if TYPE_CHECKING:
    from evotrace.store._stored_run import StoredRun


class Commit(NamedTuple):
    """All that a commit writes. It shares nothing, so any thread may write it.

    Attributes:
        batches: The rows since the commit before.
        lengths: The arrays' lengths with those rows.
        is_durable: Whether to wait for the disk, so that the commit survives a power cut.
        is_last: Whether no journal will follow it.
    """

    number: int
    attributes: Mapping[str, Any]
    specs: Mapping[str, ArraySpec]
    lengths: Mapping[str, int]
    batches: list[Mapping[str, Array]]
    is_durable: bool = False
    is_last: bool = False


class RunFolder:
    """The files of one run. An error or an interruption at any point leaves its last commit whole.

    Attributes:
        claim: This writer's claim, once the folder exists.
        is_published: Whether the folder has its number in the store.
        last_commit: The number of the last commit that was written.
    """

    def __init__(self, root: str) -> None:
        self.claim: Claim | None = None
        self.is_published = False
        self.last_commit = 0
        self._root = root
        self._lengths: Mapping[str, int] = {}
        self._tails: dict[str, Array] = {}  # the rows of each array's unfinished chunk
        self._documents: dict[str, bytes] = {}
        # The run that holds the earlier chunks, after another process has taken it over.
        self._taken: str | None = None
        # Dicts, as ordered sets.
        self._unsynced = dict.fromkeys([os.path.dirname(root), root, f"{root}/{DOCUMENT}"])

    def create(self, attributes: Mapping[str, Any], specs: Mapping[str, ArraySpec]) -> None:
        """Make an empty run in a folder that readers do not see."""
        ensure_store(self._root)
        claim = Claim(f"{self._root}/{staging_name()}")
        try:
            os.mkdir(claim.folder)
            claim.make()
            lengths = dict.fromkeys(specs, 0)
            documents = {name: array_document(name, spec, lengths) for name, spec in specs.items()}
            document = run_document(
                0, {**attributes, "status": "running"}, specs, lengths, documents
            )
            _disk.write_file(f"{claim.folder}/{DOCUMENT}", document)
            self.claim, self.is_published, self._documents = claim, False, {}
        except BaseException:
            claim.let_go()
            _disk.remove_tree(claim.folder)
            raise

    def publish(self) -> None:
        claim = self.claim
        assert claim is not None
        if claim.is_held:
            folder = publish_run(self._root, claim.folder)
        else:  # an interruption came just after the rename
            folders = [f"{self._root}/{number}" for number in runs_in(self._root)]
            ours = [path for path in folders if _disk.exists(f"{path}/{CLAIMS}/{claim.token}")]
            if not ours:
                raise FileNotFoundError(f"{self._root} has been moved or deleted")
            folder = ours[0]
        claim.folder, self.is_published = folder, True

    def continue_from(self, claim: Claim, source: "StoredRun") -> None:
        """Carry on from a stored run's last commit."""
        self.claim, self.is_published, self._lengths = claim, True, source.document.lengths
        for name, length in self._lengths.items():
            start = length - length % chunk_rows(source.specs[name])
            self._tails[name] = source.read(name, slice(start, length))

    def check_claim(self, attributes: Mapping[str, Any], specs: Mapping[str, ArraySpec]) -> None:
        """If another process has taken the run over, go on in a new run of this one's own."""
        claim = self.claim
        assert claim is not None
        if claim.is_held:
            return
        successor = b""
        with ignoring(OSError), open(f"{claim.folder}/{DOCUMENT}", "rb") as file:
            successor = file.read()
        if claim.token.encode() not in successor:
            raise FileNotFoundError(f"{claim.folder} has been moved, deleted or replaced")
        claim.let_go()
        self._taken = claim.folder
        self.create(attributes, specs)

    def write(self, commit: Commit) -> None:
        """Write the chunks and the arrays' documents, and then the document that publishes them."""
        assert self.claim is not None
        folder, drafts = self.claim.folder, self.claim.drafts
        lengths = {name: commit.lengths.get(name, 0) for name in commit.specs}
        parts: dict[str, list[Array]] = {name: [] for name in commit.specs}
        for batch in commit.batches:
            for name, rows in batch.items():
                parts[name].append(rows)
        tails, documents = dict(self._tails), {}
        files: dict[str, str] = {}  # each file's draft

        def draft(name: str, content: bytes) -> None:
            files[name] = f"{drafts}/{name.replace('/', '-')}"
            _disk.write_file(files[name], content)

        try:
            for name, spec in commit.specs.items():
                is_new = name not in self._documents
                if parts[name] or (is_new and name in tails):
                    first = self._lengths.get(name, 0) // chunk_rows(spec)
                    earlier = [tails[name]] if name in tails else []
                    *full, rest = _in_chunks(earlier + parts[name], chunk_rows(spec))
                    tails[name] = np.concatenate(rest)
                    for index, pieces in enumerate([*full, [tails[name]]], first):
                        rows = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
                        if len(rows):
                            draft(f"{name}/{chunk_name(spec, index)}", encode_chunk(spec, rows))
                documents[name] = array_document(name, spec, lengths)
                if documents[name] != self._documents.get(name):
                    draft(f"{name}/{DOCUMENT}", documents[name])
                if is_new:
                    _disk.make_folder(f"{folder}/{name}")
                    self._fetch_taken(name, spec, folder)
            attributes = commit.attributes
            if attributes["status"] != "running" and not commit.is_last:
                attributes = {**attributes, "may_go_on": True}
            draft(
                DOCUMENT, run_document(commit.number, attributes, commit.specs, lengths, documents)
            )
            self._put_in_place(folder, files, commit.is_durable)
        except BaseException:
            for path in files.values():  # the disk may be full
                _disk.remove(path)
            raise
        self._lengths, self._tails, self._documents, self._taken = lengths, tails, documents, None
        self.last_commit = commit.number

    def forget_rows(self) -> None:
        self._tails = {}

    def _put_in_place(self, folder: str, files: Mapping[str, str], is_durable: bool) -> None:
        """A durable commit syncs each thing before the thing that refers to it."""
        for draft in files.values() if is_durable else ():
            _disk.sync(draft)
        unsynced = self._unsynced
        for name, draft in files.items():
            path = f"{folder}/{name}"
            unsynced[os.path.dirname(path)] = None
            if not is_durable:
                unsynced[path] = None
            else:
                unsynced.pop(path, None)
                if name == DOCUMENT:  # it comes last
                    for earlier in list(unsynced):
                        _disk.sync(earlier)
                        del unsynced[earlier]
            _disk.replace(draft, path)
        if is_durable:
            _disk.sync(folder)

    def _fetch_taken(self, name: str, spec: ArraySpec, folder: str) -> None:
        """Full chunks never change, so the run that was taken over still has this writer's."""
        for index in range(self._lengths.get(name, 0) // chunk_rows(spec)) if self._taken else ():
            chunk = f"{name}/{chunk_name(spec, index)}"
            self._unsynced[shutil.copyfile(f"{self._taken}/{chunk}", f"{folder}/{chunk}")] = None


def _in_chunks(parts: Sequence[Array], size: int) -> list[list[Array]]:
    """Share out the rows, without copying them. The last chunk is not full, and may be empty."""
    chunks: list[list[Array]] = [[]]
    room = size
    for part in parts:
        while len(part) >= room:
            chunks[-1].append(part[:room])
            chunks.append([])
            part, room = part[room:], size
        chunks[-1].append(part)
        room -= len(part)
    return chunks
