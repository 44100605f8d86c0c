"""What a run says of itself beside its rows."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from evotrace.model import Caveat, Observation, as_json
from evotrace.store import RunWriter

if TYPE_CHECKING:
    from evotrace.recording._session import Session


class RunNotes:
    """The part of a recorder that keeps caveats and observations. The next commit stores them."""

    source: str
    _session: "Session"
    _writer: RunWriter

    def caveat(self, code: str, message: str) -> None:
        """Say what this record is unsure of or lacks. ``code`` is a ``CaveatCode``."""
        with self._session.lock:
            caveats = self._writer.attributes.setdefault("caveats", [])
            if (entry := list(Caveat(str(code), message))) not in caveats:
                caveats.append(entry)

    def withdraw(self, message: str) -> None:
        """Take back a caveat."""
        with self._session.lock:
            if caveats := self._writer.attributes.get("caveats"):
                caveats[:] = [entry for entry in caveats if entry[1] != message]

    def awaits(self, topic: str, address: str, since: float) -> None:
        """Let readers add the workers' reports that this run has not taken when it is killed."""
        with self._session.lock:
            self._writer.attributes["awaits"] = [
                self._session.options.spool.name,
                topic,
                address,
                since,
            ]

    def retract(self, settings: Iterable[str]) -> None:
        """Take back settings that have turned out to vary."""
        with self._session.lock:
            attributes, names = self._writer.attributes, set(settings)
            if kept := attributes.get("settings"):
                attributes["settings"] = {n: value for n, value in kept.items() if n not in names}

    def relabel(self, source: str) -> None:
        """Change the way of recording that the run is put down to."""
        self.source = self._writer.attributes["provenance"]["source"] = source

    def observed(self, observations: Iterable[Observation]) -> None:
        """Replace what the trace has seen the program do."""
        with self._session.lock:
            self._writer.attributes["observations"] = as_json(list(observations))
