"""What results say of where a run came from.

Pages and JSON files get passed on, so they name no folder, host, password or argument.
"""

import os
import re
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any


def store_name(path: str) -> str:
    """The last part of a store's path or URL."""
    return _parts(path)[-1]


def store_names(paths: Iterable[str]) -> dict[str, str]:
    """For each path, as few of its last parts as tell it from the others."""
    parts = {path: _parts(path) for path in paths}
    names: dict[str, str] = {}
    for number, (path, own) in enumerate(parts.items(), start=1):
        others = [theirs for other, theirs in parts.items() if other != path]
        tails = (own[-n:] for n in range(1, len(own) + 1))
        tail = next((t for t in tails if all(o[-len(t) :] != t for o in others)), None)
        names[path] = "/".join(tail) if tail else f"{own[-1]} ({number})"
    return names


def without_folders(message: str, path: str) -> str:
    """A message about a store, with the store's name in place of its path."""
    return message.replace(path, store_name(path))


def shared_provenance(provenance: dict[str, Any]) -> dict[str, Any]:
    """The source, versions and times. Of an error only the type, as its text may quote anything."""
    error = re.match(r"[\w.]+(?=:|$| at )", provenance.get("error") or "")
    return {
        **{name: provenance.get(name) for name in ("source", "versions", "started", "ended")},
        "resumed": [entry.get("time") for entry in provenance.get("resumed", ())],
        "error": error and error[0],
    }


def _parts(path: str) -> list[str]:
    if "://" in path:
        path = re.sub(r"^.*://[^/]*", "", path.partition("?")[0])
    elif PurePath(path).is_relative_to(home := os.path.expanduser("~")):  # noqa: PTH111
        path = str("~" / PurePath(path).relative_to(home))
    return [part for part in re.split(r"[/\\]", path) if part] or ["store"]
