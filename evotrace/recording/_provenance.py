"""Where a run came from, and how it ended.

People share stores, and a command line or an error's text may hold a password. So neither is kept.
"""

import os
import platform
import sys
import time
import traceback
from pathlib import PurePath
from typing import Any

import evotrace
from evotrace._interrupts import came_from_a_signal

_STAMPED = ("numpy", "scipy", "deap", "pymoo", "cma")
_PACKAGE = os.path.dirname(evotrace.__file__) + os.sep  # noqa: PTH120


def provenance(source: str) -> dict[str, Any]:
    versions = {"evotrace": evotrace.__version__, "python": platform.python_version()}
    for name in (*_STAMPED, source):
        if version := getattr(sys.modules.get(name), "__version__", None):
            versions[name] = str(version)
    main = sys.modules.get("__main__")
    program = getattr(getattr(main, "__spec__", None), "name", None)
    program = program or PurePath(getattr(main, "__file__", None) or sys.executable).name
    return {
        "source": source,
        "command": [program],
        "versions": versions,
        "host": platform.node(),
        "pid": os.getpid(),
        "started": timestamp(),
        "ended": None,
        "error": None,
    }


def failure(error: BaseException | None) -> str | None:
    """The type and place of the error that cut a run short. None if it ended as it meant to."""
    if error is None or isinstance(error, GeneratorExit):
        return None
    if isinstance(error, SystemExit) and came_from_a_signal(error):
        return "SystemExit from a signal handler"
    if isinstance(error, SystemExit) and error.code in (None, 0):
        return None
    places = [
        f" at {PurePath(frame.f_code.co_filename).name}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_code.co_filename.startswith(_PACKAGE)
    ]
    return type(error).__name__ + "".join(places[-1:])


def timestamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
