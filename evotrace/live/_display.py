"""The live summary of the runs that this process records."""

import time
from collections.abc import Mapping

from rich.text import Text

from evotrace.live._lines import summary_lines
from evotrace.live._pulse import Pulse
from evotrace.live._screens import open_screen
from evotrace.model import Array
from evotrace.store import RunWriter

_REDRAW_SECONDS = 0.3


class LiveDisplay:
    """Is shown each commit, so it costs nothing per evaluation or per generation."""

    def __init__(self) -> None:
        self._screen = open_screen()
        self._pulses: dict[str, Pulse] = {}
        self._drawn: dict[str, tuple[float, list[Text]]] = {}

    def observe(self, writer: RunWriter, rows: Mapping[str, Array]) -> None:
        if writer.folder is None or not writer.lengths.get("parentage"):
            return
        name, status = f"evotrace run {writer.folder.name}", writer.attributes["status"]
        now = time.monotonic()
        pulse = self._pulses.setdefault(name, Pulse())
        is_early = name in self._drawn and now - self._drawn[name][0] < _REDRAW_SECONDS
        briefly = is_early and status == "running"
        pulse.update(writer.attributes, writer.specs, writer.lengths, rows, now, briefly)
        if briefly:
            return
        self._drawn[name] = now, summary_lines(name, status, pulse)
        if status != "running":
            del self._pulses[name]
            self._screen.keep(self._drawn.pop(name)[1])
        self._screen.show([block for _, block in self._drawn.values()])

    def close(self) -> None:
        self._screen.close()
