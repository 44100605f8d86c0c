"""The live summary of runs that other processes record."""

import json
import os
import time

from rich.text import Text

from evotrace._text import visible
from evotrace.errors import StoreError
from evotrace.live._counts import ARRAYS
from evotrace.live._lines import summary_lines
from evotrace.live._review import review_size
from evotrace.live._screens import Printed, Screen, open_screen
from evotrace.live._summary import Allowance, Summary
from evotrace.store import Store, Tail, Writer

_POLL_SECONDS = 0.5
_QUIET_SECONDS = 60
# Of one core, which the runs themselves may need.
_SHARE = 0.25


def watch(
    path: str | os.PathLike[str], follow: bool = False, *, once: bool = False, as_json: bool = False
) -> bool:
    """Show a store's running runs until they end, or else its newest run.

    Args:
        path: The store.
        follow: Go on waiting for new runs.
        once: Print the runs as they stand on stdout, and do not wait.
        as_json: Print a line of JSON on stdout whenever a run has changed.

    Returns:
        Whether every run that was shown finished, or is still running.
    """
    store, allowance = Store(path), Allowance(_SHARE, 1.0)
    watched = [
        _Watched(store, number)
        for number, run in store.sources()
        if isinstance(run, StoreError) or run.writer != Writer.NONE or number == store.numbers[-1]
    ]
    all_well = True
    screen: Screen = Printed() if once or as_json else open_screen()
    try:
        while True:
            watched += [_Watched(store, number) for number in store.refresh()]
            # The longest unreviewed go first, so that each gets a turn.
            for run in sorted(watched, key=lambda run: run.reviewed):
                if run.poll(allowance) and as_json:
                    print(run.as_json(), flush=True)
            for run in watched:
                if run.state != "running":
                    all_well &= run.state == "finished"
                    if not as_json:
                        screen.keep(run.lines())
            watched = [run for run in watched if run.state == "running"]
            is_over = bool(store.numbers) and not watched and not follow
            if not (is_over or as_json):
                waiting = [[Text("Waiting for a run to start…", "dim")]]
                screen.show([run.lines() for run in watched] or waiting)
            if is_over or once:
                return all_well
            time.sleep(_POLL_SECONDS)
    finally:
        screen.close()


class _Watched:
    """Keeps one run's summary up to date.

    Attributes:
        reviewed: When its last review began, on the monotonic clock.
    """

    def __init__(self, store: Store, number: int) -> None:
        self.state, self.reviewed = "running", 0.0
        self._number, self._tail, self._summary = number, Tail(store, number), Summary()
        self._error: str | None = None
        self._is_behind = False

    def poll(self, allowance: Allowance) -> bool:
        """Look at the run again, and say whether anything is new."""
        before = self.state, self.reviewed
        try:
            has_grown = self._tail.look()
            self.state = self._tail.state
            self._catch_up(has_grown, allowance, self.state != before[0])
        except StoreError as error:
            self.state, self._error = "damaged", str(error)
            return True
        return has_grown or (self.state, self.reviewed) != before or not self._tail.before

    def lines(self) -> list[Text]:
        name, quiet = f"run {self._number}", self._tail.unchanged_seconds
        if self._error:
            return [Text(f"{name}: {visible(self._error)}", "red")]
        lines = summary_lines(name, visible(self.state), self._summary)
        if self.state == "running" and quiet > _QUIET_SECONDS:
            lines[0].append(f" · nothing new for {quiet / 60:.0f} min", "yellow")
        return lines

    def as_json(self) -> str:
        heading = {"run": self._number, "state": self.state, "error": self._error}
        return json.dumps(heading | self._summary.to_dict())

    def _catch_up(self, has_grown: bool, allowance: Allowance, has_ended: bool) -> None:
        source, summary = self._tail.source, self._summary
        if has_grown:
            rows = {name: self._tail.new_rows(name) for name in ARRAYS if name in source.specs}
            summary.counts.update(source.attributes, source.lengths, rows, time.monotonic())
        self._is_behind |= has_grown
        # The time is paid back afterwards, so that even the largest run is reviewed now and then.
        is_due = has_ended or summary.review is None or (self._is_behind and allowance.left > 0)
        if is_due and source.lengths.get("parentage"):
            self.reviewed, self._is_behind = time.monotonic(), False
            summary.renew(source, review_size(source.specs, source.lengths)[1], allowance, True)
