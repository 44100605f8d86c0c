"""Where the summary goes: a terminal's last lines, a log file, or a notebook cell."""

import contextlib
import io
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TextIO

from rich.console import Console
from rich.text import Text

from evotrace._text import counted, is_terminal
from evotrace.live._lines import SEPARATOR

_LOG_SECONDS = 10.0
_ERASE_BELOW = "\x1b[J"

Block = Sequence[Text]


class Screen(Protocol):
    def show(self, blocks: Sequence[Block]) -> None:
        """Replace the summaries of the runs that are going on."""

    def keep(self, block: Block) -> None:
        """Leave the summary of a run that has ended."""

    def close(self) -> None: ...


def open_screen() -> Screen:
    """The screen that suits stderr."""
    console = Console(stderr=True, highlight=False)
    if console.is_jupyter:
        return _Notebook()
    if is_terminal(sys.stderr) and not (console.is_dumb_terminal or console.legacy_windows):
        return _Terminal(console)
    return _Log()


def _encodable(text: str, stream: TextIO) -> str:
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return text.encode(encoding, "ignore").decode(encoding)


class Printed:
    """Every summary in full, on stdout."""

    def __init__(self) -> None:
        self._console = Console(highlight=False, soft_wrap=True)

    def show(self, blocks: Sequence[Block]) -> None:
        for block in blocks:
            self.keep(block)

    def keep(self, block: Block) -> None:
        with self._console.capture() as captured:
            self._console.print(*block, sep="\n")
        print(_encodable(captured.get(), sys.stdout), end="", flush=True)

    def close(self) -> None:
        pass


class _Log:
    """One plain line per run, now and then."""

    def __init__(self) -> None:
        self._last = -_LOG_SECONDS

    def show(self, blocks: Sequence[Block]) -> None:
        if blocks and time.monotonic() - self._last >= _LOG_SECONDS:
            self._last = time.monotonic()
            for block in blocks:
                self.keep(block)

    def keep(self, block: Block) -> None:
        line = " · ".join(text.plain.strip() for text in block).replace("·", "|")
        sys.stderr.write(_encodable(line, sys.stderr) + "\n")
        sys.stderr.flush()

    def close(self) -> None:
        pass


class _Notebook:
    """An output that is updated in place. A run that ends keeps it, and is never drawn again."""

    def __init__(self) -> None:
        self._console = Console(
            file=io.StringIO(), force_terminal=True, force_jupyter=False, width=120
        )
        self._is_drawn = False
        self._start_output()

    def show(self, blocks: Sequence[Block]) -> None:
        if blocks or self._is_drawn:
            with self._console.capture() as captured:
                self._console.print(*(line for block in blocks for line in block), sep="\n")
            self._handle.update({"text/plain": captured.get().rstrip()}, raw=True)
            self._is_drawn = bool(blocks)

    def keep(self, block: Block) -> None:
        self.show([block])
        self._is_drawn = False
        self._start_output()

    def close(self) -> None:
        self.show([])

    def _start_output(self) -> None:
        from IPython.display import display

        self._handle = display({"text/plain": ""}, raw=True, display_id=True)


class _Terminal:
    """The summary sits below the cursor, and steps aside whenever the program prints.

    rich's own live display would send the program's stdout through stderr. Here the streams
    stay what they are, and only ever what lies below the cursor is erased.
    """

    def __init__(self, console: Console) -> None:
        self._console = console
        self._stream = sys.stderr
        self._write = sys.stderr.write
        self._pid = os.getpid()
        self._lock = threading.RLock()
        self._frame = self._held = ""
        self._is_drawn = self._is_mid_line = False
        self._restore = contextlib.ExitStack()
        # A logger in stdout's place usually passes its text on to the real one.
        for stream in {id(s): s for s in (sys.stdout, sys.stderr, sys.__stdout__)}.values():
            if is_terminal(stream):
                self._step_aside_for(stream)

    def show(self, blocks: Sequence[Block]) -> None:
        lines: list[Text] = []
        for shown, block in enumerate(blocks):
            rows = self._fitted(block)
            if len(lines) + len(rows) > self._console.height - 2:
                lines.append(Text(f"… and {counted(len(blocks) - shown, 'more run')}", "dim"))
                break
            lines += rows
        frame = self._render(lines) + f"\x1b[{len(lines)}A" if lines else ""
        with self._lock:
            self._frame = frame
            self._draw()

    def keep(self, block: Block) -> None:
        with self._lock:
            self._held += self._render(self._fitted(block))
            self._frame = ""
            self._draw()

    def close(self) -> None:
        with self._lock:
            self._restore.close()
            if self._is_mid_line and self._held:
                self._held = "\n" + self._held
            self._frame, self._is_mid_line = "", False
            self._draw()

    def _fitted(self, block: Block) -> list[Text]:
        """The lines, broken between their figures where the terminal is too narrow."""
        rows, width = [], self._console.width
        for line in block:
            first, *rest = line.split(SEPARATOR.plain) if line.cell_len > width else [line]
            rows.append(first)
            for part in rest:
                if (joined := rows[-1] + SEPARATOR + part).cell_len <= width:
                    rows[-1] = joined
                else:
                    rows.append(Text("  ") + part)
        return [piece for row in rows for piece in self._wrapped(row)]

    def _wrapped(self, row: Text) -> list[Text]:
        if row.cell_len <= self._console.width or not row.plain.startswith("  "):
            return [row]
        return [Text("  ") + part for part in row[2:].wrap(self._console, self._console.width - 2)]

    def _render(self, lines: Sequence[Text]) -> str:
        with self._console.capture() as captured:
            for line in lines:
                self._console.print(line, no_wrap=True, overflow="ellipsis")
        return _encodable(captured.get(), self._stream)

    def _draw(self) -> None:
        if not self._is_mid_line:  # a prompt or a progress bar has the line
            self._send(_ERASE_BELOW + self._held + self._frame)
            self._held, self._is_drawn = "", bool(self._frame)

    def _send(self, text: str) -> None:
        with contextlib.suppress(OSError, ValueError):  # the terminal may have gone
            self._write(text)
            self._stream.flush()

    def _step_aside_for(self, stream: Any) -> None:
        original: Callable[[str], int] = stream.write

        def write(text: str) -> int:
            if os.getpid() != self._pid:
                return original(_ERASE_BELOW + text) - len(_ERASE_BELOW)
            with self._lock:
                if self._is_drawn and text:
                    self._send(_ERASE_BELOW)
                    self._is_drawn = False
                count = original(text)
                if text:
                    self._is_mid_line = not text.endswith("\n")
                    if not self._is_mid_line and (self._frame or self._held):
                        stream.flush()
                        self._draw()
                return count

        if hasattr(stream, "__dict__"):
            before = vars(stream).get("write")
            stream.write = write
            if before is None:
                self._restore.callback(vars(stream).pop, "write", None)
            else:
                self._restore.callback(setattr, stream, "write", before)
