"""Finding the stored run that a resumed program continues, and becoming its writer."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from evotrace._interrupts import ignoring, pass_on
from evotrace.errors import StoreError
from evotrace.model import FloatArray
from evotrace.recording._provenance import timestamp
from evotrace.recording._replay import Replay
from evotrace.store import RunWriter, Store, StoredRun, Writer, take_run

if TYPE_CHECKING:
    from evotrace.recording._session import Session

# Runs that the user's own calls feed, as opposed to a framework's hooks.
OWN_SOURCES = ("recorder", "log", "objective")


def take_over(
    session: "Session",
    attributes: Mapping[str, Any],
    genomes: Any,
    tables: Mapping[str, FloatArray],
    adopting: bool,
) -> tuple[RunWriter, Replay] | None:
    """Find the stored run that a first batch continues, and become its writer."""
    newest = None
    for source in _candidates(session, attributes, tables):
        replay = Replay(source)
        if replay.run.tags == attributes["tags"]:  # a candidate may have more
            newest = newest or replay
        if replay.recognises(genomes, tables["fitness"], adopting):
            return _reopened(replay, attributes)
    # A framework that restores nothing has started afresh. The user's own loop may just go on.
    # Among several of one trace, in this process or in its children, that would be a guess.
    is_only = not (session.run_numbers or session.options.is_child)
    if newest and is_only and attributes["provenance"]["source"] in OWN_SOURCES:
        return _reopened(newest, attributes)
    if adopting:
        session.warn(
            "No stored run with these tags holds the restored population, so it starts a new run."
        )
    return None


def _candidates(
    session: "Session", attributes: Mapping[str, Any], tables: Mapping[str, FloatArray]
) -> Iterator[StoredRun]:
    root, kind = session.options.root, attributes["provenance"]["source"]
    # An objective's name is among its tags. A framework's own tags may change with a restore.
    tags = attributes["tags"] if kind in OWN_SOURCES else session.options.tags
    store, own = Store(root), set(session.run_numbers)
    for number in reversed(store.numbers):
        if number in own:
            continue
        try:
            source = store.source(number)
        except StoreError as error:
            pass_on(error)
            continue
        shapes = {name: table.shape[1:] for name, table in tables.items()}
        stored = {
            name: source.specs[name].row_shape
            for name in ("fitness", "constraints")
            if name in source.specs
        }
        if (
            source.writer is not Writer.ALIVE
            and tags.items() <= source.attributes["tags"].items()
            and source.attributes["provenance"]["source"] == kind
            and source.lengths["parentage"]
            and shapes == stored
        ):
            yield source


def _reopened(replay: Replay, attributes: Mapping[str, Any]) -> tuple[RunWriter, Replay] | None:
    def amend(stored: dict[str, Any]) -> None:
        before = stored["provenance"]
        resumed = {
            "time": timestamp(),
            "individuals": len(replay.run),
            "generations": replay.run.n_generations,
            "status": replay.run.status,
            "error": before["error"],
        }
        stored |= {
            **attributes,
            "tags": replay.run.tags | attributes["tags"],
            "provenance": attributes["provenance"]
            | {"started": before["started"], "resumed": [*before.get("resumed", ()), resumed]},
        }

    with ignoring(OSError):
        if (writer := take_run(replay.source, amend)) is not None:
            return writer, replay
    return None
