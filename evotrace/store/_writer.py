"""Appending to a run's arrays, so that neither a kill nor an error can leave them untrue."""

import pickle
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from evotrace._interrupts import ignoring
from evotrace.model import Array, ArraySpec
from evotrace.store import _disk
from evotrace.store._claim import Claim
from evotrace.store._documents import CORE_ARRAYS, encode
from evotrace.store._journal import FORMAT_1_JOURNAL, JOURNALS, Journal
from evotrace.store._run_folder import Commit, RunFolder

if TYPE_CHECKING:
    from evotrace.store._stored_run import StoredRun


class _Secured(NamedTuple):
    """How far the journal has come since the last prepared commit."""

    attributes: Mapping[str, Any]
    specs: Mapping[str, ArraySpec]
    lengths: Mapping[str, int]
    n_batches: int = 0
    n_bytes: int = 0
    offset: int = 0


class RunWriter:
    """The one writer of a run.

    ``append`` queues rows, ``secure`` puts them in the journal, ``prepare_commit`` sets them
    aside, and ``commit`` writes those to the arrays. Any thread may call ``commit`` at any time.
    The other calls must not overlap.

    State changes in single assignments, so a failed write or an interruption at any point leaves
    it consistent, and the next call simply does the work again.

    Attributes:
        attributes: The run's metadata. Changes reach the disk as rows do.
        specs: Every array. Add to it before appending rows to a new one.
        lengths: Rows so far in each array that has any, pending ones included.
        pending_bytes: The memory that rows take until a commit is prepared.
        is_hidden: While it is set, a new run is written where readers do not see it.
    """

    def __init__(self, root: Path, attributes: dict[str, Any]) -> None:
        self.attributes = attributes
        self.specs: dict[str, ArraySpec] = dict(CORE_ARRAYS)
        self.lengths: dict[str, int] = {}
        self.pending_bytes = 0
        self.is_hidden = False
        self._files = RunFolder(str(root))
        self._journal = Journal()
        self._lock = threading.RLock()  # guards the files
        self._kept: dict[str, int] = {}
        self._pending: list[Mapping[str, Array]] = []
        self._prepared = Commit(0, {}, {}, {}, [])
        self._secured = _Secured({}, {}, {})
        self._has_gap = False  # whether the journal lacks part of the prepared commit

    @classmethod
    def continuing(cls, claim: Claim, source: "StoredRun") -> "RunWriter":
        """Carry on a stored run, with the rows that only its journal holds pending."""
        writer = cls(Path(source.path), _copy(source.attributes))
        writer._files.continue_from(claim, source)
        committed = source.document.lengths
        writer.specs, writer.lengths = dict(source.specs), dict(committed)
        # The old writer may have begun the journal that follows the next commit.
        writer._files.last_commit = source.document.commit + 1
        writer._prepared = Commit(writer._files.last_commit, {}, {}, {}, [])
        writer.append(
            {name: source.read(name, slice(committed.get(name, 0), None)) for name in source.specs}
        )
        return writer

    @property
    def folder(self) -> Path | None:
        """The run's folder, from its first rows on."""
        claim = self._files.claim
        return Path(claim.folder) if claim is not None and self._files.is_published else None

    @property
    def has_changed(self) -> bool:
        """Whether there is anything for another commit."""
        return bool(self._pending) or self.attributes != self._prepared.attributes

    @property
    def has_prepared_commit(self) -> bool:
        return self._prepared.number != self._files.last_commit

    def append(self, rows: Mapping[str, Array], keep: bool = True) -> None:
        """Queue rows for several arrays at once. They must be contiguous, and ours to keep.

        Without ``keep`` they are only counted, and so must all later rows be.
        """
        lengths, size = self.lengths.copy(), self.pending_bytes
        for name, values in rows.items():
            lengths[name] = lengths.get(name, 0) + len(values)
            size += values.nbytes + 128  # and what Python spends on each array
        self.lengths = lengths
        if keep:
            self._kept, self.pending_bytes = lengths, size
            self._pending.append(rows)

    def secure(self, durable: bool = False) -> None:
        """Make all rows and attributes so far survive a kill, and with ``durable`` a power cut."""
        files, journal = self._files, self._journal
        if not files.is_published or (self._has_gap and self.has_prepared_commit):
            self.commit()
            if self.is_hidden:
                return
        done, specs, lengths = self._secured, self.specs, self._kept
        batches = self._pending[done.n_batches :]
        attributes, changes = done.attributes, b""
        if self.attributes != attributes or specs != done.specs:
            attributes, specs = _copy(self.attributes), specs.copy()
            changes = _changes(done, attributes, specs)
        elif not batches:
            return
        claim, commit = files.claim, self._prepared.number
        assert claim is not None
        try:
            if not journal.is_open(claim.folder, commit):
                if not claim.is_held:
                    claim = self._ensure_folder(self.attributes, specs)
                journal.open(claim.folder, commit)
            before = done.lengths
            offset = journal.write(
                done.offset,
                sum(before.values()),
                changes,
                [lengths.get(name, 0) - before.get(name, 0) for name in specs],
                [rows[name] for name in specs for rows in batches if name in rows],
                self.pending_bytes - done.n_bytes,
            )
            self._secured = _Secured(
                attributes,
                specs if changes else done.specs,
                lengths,
                len(self._pending),
                self.pending_bytes,
                offset,
            )
            if durable:
                journal.sync()
        finally:
            if not claim.keeps_descriptors:
                journal.close()

    def prepare_commit(self, durable: bool = False, is_last: bool = False) -> None:
        """Set aside the rows and attributes as they are now. The last commit must be written."""
        assert not self.has_prepared_commit
        attributes, specs, done = _copy(self.attributes), self.specs.copy(), self._secured
        has_gap = (done.attributes, done.specs, done.lengths) != (attributes, specs, self._kept)
        number = self._prepared.number + 1
        commit = Commit(number, attributes, specs, self._kept, self._pending, durable, is_last)
        secured = _Secured(attributes, specs, self._kept)
        self._secured, self._pending, self.pending_bytes = secured, [], 0
        self._has_gap, self._prepared = has_gap, commit

    def commit(self) -> None:
        """Write the prepared commit, or wait for the thread that is writing it."""
        with self._lock:
            commit = self._prepared
            if commit.number != self._files.last_commit:
                self._ensure_folder(commit.attributes, commit.specs)
                self._files.write(commit)
                commit.batches.clear()
            elif not self._files.is_published and not self.is_hidden:
                self._start()

    def forget_old_journals(self) -> None:
        """After the first commit of a run that was taken over, shut its old writer out."""
        for name in (*JOURNALS, FORMAT_1_JOURNAL):
            _disk.remove(f"{self.folder}/{name}")

    def close(self) -> None:
        """Let go of the run. The journal and the claim stay unless its end is committed."""
        with self._lock:
            claim = self._files.claim
            with ignoring(OSError):
                self._journal.close()
            if claim is None:
                return
            is_running = self.attributes["status"] == "running"
            is_complete = not (is_running or self.has_changed or self.has_prepared_commit)
            if not self._files.is_published:
                claim.let_go()
                _disk.remove_tree(claim.folder)
            elif not (is_complete and claim.is_held):
                claim.let_go()
            else:
                for name in JOURNALS:
                    _disk.remove(f"{claim.folder}/{name}")
                claim.remove()
            self._files.forget_rows()

    def _start(self) -> None:
        """Publish a run of which no commit may have been written yet."""
        if self._files.claim is None:
            attributes, specs = _copy(self.attributes | {"status": "running"}), self.specs.copy()
            self._secured = _Secured(attributes, specs, {})
        self._ensure_folder(self._secured.attributes, self._secured.specs)

    def _ensure_folder(
        self, attributes: Mapping[str, Any], specs: Mapping[str, ArraySpec]
    ) -> Claim:
        files = self._files
        with self._lock:
            if files.claim is None:
                files.create(attributes, specs)
            elif files.is_published:
                files.check_claim(attributes, specs)
            if not (files.is_published or self.is_hidden):
                files.publish()
        assert files.claim is not None
        return files.claim


def _copy(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The quickest deep copy. It never leaves memory."""
    return dict(pickle.loads(pickle.dumps(attributes)))


def _changes(
    done: _Secured, attributes: Mapping[str, Any], specs: Mapping[str, ArraySpec]
) -> bytes:
    changes = dict.fromkeys(done.attributes.keys() - attributes.keys())
    changes |= {
        key: value for key, value in attributes.items() if done.attributes.get(key) != value
    }
    return encode(changes | {"arrays": [[name, *spec] for name, spec in specs.items()]})
