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
from evotrace.store import is_being_written, list_runs, open_source

_POLL_SECONDS = 0.5
_GENOMES_READ = 200_000
_QUIET_SECONDS = 60


def watch(path: str | os.PathLike[str], follow: bool = False) -> bool:
    """Show a store's running runs until they end, or else its newest run.

    Args:
        path: The store.
        follow: Go on waiting for new runs.

    Returns:
        Whether every run that was shown finished.
    """
    numbers = list_runs(path)
    watched = {number: _Watched(path, number) for number in numbers}
    watched = {n: run for n, run in watched.items() if run.is_unfinished() or n == numbers[-1]}
    known, all_finished = set(numbers), True
    screen = open_screen()
    try:
        while True:
            for number in list_runs(path):
                if number not in known:
                    known.add(number)
                    watched[number] = _Watched(path, number)
            blocks = []
            for number, run in list(watched.items()):
                state, lines = run.poll()
                if state == "running":
                    blocks.append(lines)
                else:
                    screen.keep(lines)
                    all_finished &= state == "finished"
                    del watched[number]
            if known and not watched and not follow:
                return all_finished
            screen.show(blocks or [[Text("Waiting for a run to start…", "dim")]])
            time.sleep(_POLL_SECONDS)
    finally:
        screen.close()


class _Watched:
    """Feeds a pulse with the rows that a run has gained since the last look."""

    def __init__(self, path: str | os.PathLike[str], number: int) -> None:
        self._path, self._number = path, number
        self._pulse = Pulse()
        self._read: dict[str, int] = {}
        self._last_change = time.monotonic()

    def is_unfinished(self) -> bool:
        try:
            return bool(open_source(self._path, self._number).attributes["status"] == "running")
        except StoreError:
            return True  # so that it is reported

    def poll(self) -> tuple[str, list[Text]]:
        """The run's state, and its summary."""
        # Asked first: a writer marks its run as ended before it lets go of it.
        is_alive = is_being_written(self._path, self._number)
        name = f"run {self._number}"
        try:
            state = self._catch_up()
        except StoreError as error:
            return "damaged", [Text(f"{name}: {visible(error)}", "red")]
        if state == "running" and is_alive is False:
            state = "its writer has died"
        lines = summary_lines(name, visible(state), self._pulse)
        if state == "running" and (quiet := time.monotonic() - self._last_change) > _QUIET_SECONDS:
            lines[0].append(f" · nothing new for {quiet / 60:.0f} min", "yellow")
        return state, lines

    def _catch_up(self) -> str:
        source = open_source(self._path, self._number)
        lengths = source.lengths
        if lengths != self._read:
            names = ["fitness", "constraints", "members", "members_end", "born_end"]
            for segment in list(segment_names("genome", source.specs))[-1:]:
                names += [segment, f"{segment}_code", f"{segment}_value", f"{segment}_end"]
                if segment in lengths:
                    start = max(self._read.get(segment, 0), lengths[segment] - _GENOMES_READ)
                    self._read[segment] = start
            rows = {
                name: source.read(name, slice(self._read.get(name, 0), None))
                for name in names
                if name in lengths
            }
            self._read, self._last_change = dict(lengths), time.monotonic()
            self._pulse.update(source.attributes, source.specs, lengths, rows, self._last_change)
        return str(source.attributes["status"])
