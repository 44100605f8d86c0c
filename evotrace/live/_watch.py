"""The live summary of runs that other processes record."""

import os
import time

from rich.text import Text

from evotrace._text import visible
from evotrace.errors import StoreError
from evotrace.live._lines import summary_lines
from evotrace.live._pulse import Pulse
from evotrace.live._screens import open_screen
from evotrace.model import segment_names
from evotrace.store import Store, Tail, Writer

_POLL_SECONDS = 0.5
_GENOME_BYTES_READ = 128 << 20
_QUIET_SECONDS = 60


def watch(path: str | os.PathLike[str], follow: bool = False) -> bool:
    """Show a store's running runs until they end, or else its newest run.

    Args:
        path: The store.
        follow: Go on waiting for new runs.

    Returns:
        Whether every run that was shown finished.
    """
    store = Store(path)
    watched = {
        number: _Watched(store, number)
        for number, run in store.sources()
        if isinstance(run, StoreError) or run.writer != Writer.NONE or number == store.numbers[-1]
    }
    all_finished = True
    screen = open_screen()
    try:
        while True:
            watched |= {number: _Watched(store, number) for number in store.refresh()}
            blocks = []
            for number, run in list(watched.items()):
                state, lines = run.poll()
                if state == "running":
                    blocks.append(lines)
                else:
                    screen.keep(lines)
                    all_finished &= state == "finished"
                    del watched[number]
            if store.numbers and not watched and not follow:
                return all_finished
            screen.show(blocks or [[Text("Waiting for a run to start…", "dim")]])
            time.sleep(_POLL_SECONDS)
    finally:
        screen.close()


class _Watched:
    """Feeds a pulse with the rows that a run has gained since the last look."""

    def __init__(self, store: Store, number: int) -> None:
        self._name, self._tail = f"run {number}", Tail(store, number)
        self._pulse = Pulse()

    def poll(self) -> tuple[str, list[Text]]:
        """The run's state, and its summary."""
        try:
            self._catch_up()
        except StoreError as error:
            return "damaged", [Text(f"{self._name}: {visible(error)}", "red")]
        state, quiet = self._tail.state, self._tail.unchanged_seconds
        lines = summary_lines(self._name, visible(state), self._pulse)
        if state == "running" and quiet > _QUIET_SECONDS:
            lines[0].append(f" · nothing new for {quiet / 60:.0f} min", "yellow")
        return state, lines

    def _catch_up(self) -> None:
        tail = self._tail
        if tail.look() or not tail.before:
            source = tail.source
            names = ["fitness", "constraints", "members", "members_end", "born_end"]
            rows = {}
            for segment in list(segment_names("genome", source.specs))[-1:]:
                names += [f"{segment}_code", f"{segment}_value", f"{segment}_end"]
                if segment in source.specs:
                    rows[segment] = tail.new_rows(segment, _GENOME_BYTES_READ)
            rows |= {name: tail.new_rows(name) for name in names if name in source.specs}
            now = time.monotonic()
            self._pulse.update(source.attributes, source.specs, source.lengths, rows, now)
