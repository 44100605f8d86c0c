"""The live summary of the runs that this process records."""

import contextlib
import time
from collections.abc import Mapping

from rich.text import Text

from evotrace.errors import StoreError
from evotrace.live._lines import summary_lines
from evotrace.live._review import review_size
from evotrace.live._screens import open_screen
from evotrace.live._summary import Allowance, Summary
from evotrace.model import Array
from evotrace.store import RunWriter, open_source

_REDRAW_SECONDS = 0.3
# Reviews cost the optimiser this share of its time. They may borrow some seconds at the start,
# and more for a run's last word.
_SHARE = 0.02
_FIRST_SECONDS = 0.05
_LAST_SECONDS = 0.25
# A review needs several times the size of the rows that it holds.
_MAX_HELD_BYTES = 32 << 20


class LiveDisplay:
    """Is shown each commit, so it costs nothing per evaluation or per generation."""

    def __init__(self) -> None:
        self._screen = open_screen()
        self._allowance = Allowance(_SHARE, _FIRST_SECONDS)
        self._summaries: dict[str, Summary] = {}
        self._drawn: dict[str, tuple[float, list[Text]]] = {}

    def observe(self, writer: RunWriter, rows: Mapping[str, Array]) -> None:
        if writer.folder is None or not writer.lengths.get("parentage"):
            return
        name, status = f"evotrace run {writer.folder.name}", writer.attributes["status"]
        now, is_running = time.monotonic(), status == "running"
        summary = self._summaries.setdefault(name, Summary())
        summary.counts.update(writer.attributes, writer.lengths, rows, now)
        if is_running and name in self._drawn and now - self._drawn[name][0] < _REDRAW_SECONDS:
            return
        if name in self._drawn or not is_running:  # the first rows show nothing yet
            self._review(summary, writer, 0 if is_running else _LAST_SECONDS)
        self._drawn[name] = now, summary_lines(name, status, summary)
        if not is_running:
            del self._summaries[name]
            self._screen.keep(self._drawn.pop(name)[1])
        self._screen.show([block for _, block in self._drawn.values()])

    def close(self) -> None:
        self._screen.close()

    def _review(self, summary: Summary, writer: RunWriter, borrowed: float) -> None:
        held, work = review_size(writer.specs, writer.lengths)
        seconds = self._allowance.left + borrowed
        if held > _MAX_HELD_BYTES or summary.expected_seconds(work) > seconds:
            return
        # The disk may be refusing rows, and Python starts no reader's thread as it shuts down.
        with contextlib.suppress(StoreError, OSError, RuntimeError):
            source = open_source(str(writer.folder))
            if count := source.lengths.get("parentage"):
                is_whole = count == writer.lengths["parentage"]
                summary.renew(source, work, self._allowance, is_whole)
