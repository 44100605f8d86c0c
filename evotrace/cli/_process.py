"""Settings of the whole process, which a command may choose and a library may not."""

import codecs
import contextlib
import gc
import io
import os
import sys
from collections.abc import Iterator
from typing import NoReturn

_ASCII = str.maketrans({"→": "->", "•": "*", "–": "-", "…": "...", "≤": "<=", "×": "x", "·": "|"})
_OBJECTS_PER_COLLECTION = 1_000_000


def replace_process(command: list[str]) -> NoReturn:
    """Become another program, which keeps this one's pid, streams and place in the shell."""
    if sys.platform == "win32":  # its exec would hand the terminal back at once
        import signal
        import subprocess

        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def spell_out_signs() -> None:
    """Let a terminal that lacks a character show a stand-in, instead of raising an error."""
    codecs.register_error("evotrace", _stand_in)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="evotrace")


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(_ASCII)
    return text.encode("ascii", "backslashreplace").decode(), error.end


@contextlib.contextmanager
def collecting_seldom() -> Iterator[None]:
    """Spare the search for garbage among the imports' objects, both as they load and at exit.

    That is a fifth of a small analysis. It suits one run only: many would pile up in memory.
    """
    before = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(*before)
