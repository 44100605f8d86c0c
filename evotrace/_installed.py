"""Telling the user's own code from Python's and from installed packages."""

import os
import sysconfig

_FOLDERS = (*map(sysconfig.get_path, ("stdlib", "purelib", "scripts")), os.path.dirname(__file__))
_INSTALLED = tuple(folder + os.sep for folder in _FOLDERS)


def is_installed(filename: str) -> bool:
    """Whether a file belongs to Python or to an installed package, and so is not the user's."""
    return filename.startswith(_INSTALLED) or "site-packages" in filename
