"""Deciding which stored run, if any, a resumed program continues, and becoming its writer.

A program that has restored a checkpoint shows it with its first batch. One that starts from the
beginning may be the same optimisation again, or another with the same seed. So it is recorded out
of sight until it has either repeated a whole stored run or gone its own way.
"""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from evotrace._interrupts import pass_on
from evotrace.model import ArraySpec, CaveatCode, FloatArray
from evotrace.recording._candidates import Tables, Wanted, catalogue
from evotrace.recording._encode import Encoder
from evotrace.recording._provenance import timestamp
from evotrace.recording._replay import Replay
from evotrace.store import RunWriter, StoredRun, remove_abandoned, take_run

if TYPE_CHECKING:
    from evotrace.recording._session import Session

# Runs that the user's own calls feed, as opposed to a framework's hooks.
_OWN_SOURCES = ("recorder", "log", "objective")
# Genes that hold this much information are not met again by chance.
_TELLING_BITS = 40
_FEWEST_COMPARED, _MOST_COMPARED = 10, 50
_GUESSED = (
    CaveatCode.UNSURE_BOUNDARIES.value,
    "The run was resumed on little evidence, so it may hold two optimisations. Give each its own "
    "tags, and pass the restored population to log or adopt.",
)

Taken = tuple[RunWriter, Replay]


class Resumption:
    """Is shown a new run's batches for as long as ``is_open``."""

    def __init__(self, session: "Session", writer: RunWriter) -> None:
        self.is_open = True
        self._session, self._writer = session, writer
        self._repeated: list[Replay] = []  # the runs that the program has repeated so far

    def offer(
        self, genomes: Any, tables: Mapping[str, FloatArray], adopting: bool, has_parents: bool
    ) -> Taken | None:
        """The stored run to go on with, from this batch on."""
        taken = None
        if not self._repeated:
            taken = self._search(genomes, tables, adopting, has_parents)
        if self._repeated:
            taken = self._follow(genomes, tables["fitness"])
        self.is_open = taken is None and bool(self._repeated)
        if self.is_open and not self._writer.is_hidden:
            remove_abandoned(self._session.options.root)
        if taken is None:
            self._writer.is_hidden = self.is_open
        return taken

    def _search(
        self, genomes: Any, tables: Mapping[str, FloatArray], adopting: bool, has_parents: bool
    ) -> Taken | None:
        fitness, attributes = tables["fitness"], self._writer.attributes
        replays = [Replay(run) for run in self._candidates(tables, adopting, fitness)]
        self._repeated = [
            replay
            for replay in replays
            if replay.has_at(0, genomes, fitness) and replay.run.adopted[0] == adopting
        ]
        if self._repeated:
            return None
        weak = None
        for replay in replays:
            is_known = Replay(replay.source).find(genomes, fitness, adopting) >= 0
            is_shared = is_known if is_known.any() else replay.has_bred(genomes, fitness)
            is_sure = (adopting and is_known.all()) or _bits(genomes, is_shared) >= _TELLING_BITS
            if is_sure and (taken := self._take(replay)):
                return taken
            if is_shared.any() and not is_sure and replay.run.tags == attributes["tags"]:
                weak = weak or replay
        if adopting:
            self._session.warn(
                "No stored run with these tags holds the restored population, so it starts a "
                "new run."
            )
            return None
        # Among several runs of one trace, here or in its children, the rest would be a guess.
        is_only = not (self._session.run_numbers or self._session.options.is_child)
        if not is_only or attributes["provenance"]["source"] not in _OWN_SOURCES:
            return None
        if weak is not None:
            return self._take(weak, is_guess=not has_parents)
        for run in self._candidates(tables, adopting, None):
            if run.attributes["tags"] == attributes["tags"]:
                replay = Replay(run)
                if has_parents or _goes_on(replay.run.fitness[:, 0], fitness[:, 0]):
                    return self._take(replay, is_guess=not has_parents)
                self._session.warn(
                    f"Nothing shows that this continues run {run.number}, so it starts a new run. "
                    "To continue one, first pass its restored population to log or adopt."
                )
                break
        return None

    def _follow(self, genomes: Any, fitness: FloatArray) -> Taken | None:
        start = self._writer.lengths.get("parentage", 0)
        matching = [each for each in self._repeated if each.has_at(start, genomes, fitness)]
        longer = [each for each in matching if len(each.run) > start + len(fitness)]
        for replay in () if longer else matching:
            if _agree(replay.run.settings, self._writer.attributes.get("settings", {})):
                if start:
                    replay.skip_to(start)
                if taken := self._take(replay):
                    return taken
        self._repeated = longer
        return None

    def _candidates(
        self, tables: Mapping[str, FloatArray], adopting: bool, fitness: FloatArray | None
    ) -> Iterator[StoredRun]:
        options, attributes = self._session.options, self._writer.attributes
        source, tags = attributes["provenance"]["source"], attributes["tags"]
        required = (tags if source in _OWN_SOURCES else options.tags).items()
        if adopting:  # a framework may be given a restored population with a new seed
            tags = {name: value for name, value in tags.items() if name != "seed"}
        specs = tuple(
            ArraySpec("float64", tables[name].shape[1:]) if name in tables else None
            for name in ("fitness", "constraints")
        )
        # A run of an objective's calls is put down to log once log adds its populations.
        sources = (source, "log") if source == "objective" else (source,)
        maximize = set(attributes.get("maximize", ()))

        def has_tags(theirs: Mapping[str, Any]) -> bool:
            return required <= theirs.items() and _agree(tags, theirs)

        def is_alike(their_source: str, their_maximize: list[bool], their_specs: Tables) -> bool:
            is_same_way = not (maximize and their_maximize) or set(their_maximize) == maximize
            return their_source in sources and their_specs == specs and is_same_way

        wanted = Wanted(has_tags, is_alike, fitness)
        return catalogue(str(options.root)).search(set(self._session.run_numbers), wanted)

    def _take(self, replay: Replay, is_guess: bool = False) -> Taken | None:
        new = self._writer.attributes
        if is_guess:
            new = new | {"caveats": [*new.get("caveats", ()), list(_GUESSED)]}
        try:
            writer = take_run(replay.source, lambda stored: _continue(stored, new, replay))
        except OSError as error:
            pass_on(error)
            self._session.warn(f"Run {replay.source.number} cannot be resumed: {error}")
            return None
        return None if writer is None else (writer, replay)


def _continue(stored: dict[str, Any], new: Mapping[str, Any], replay: Replay) -> None:
    """Bring a stored run's attributes up to date. What says which run it is stays."""
    before, run = stored["provenance"], replay.run
    resumed = {"time": timestamp(), "individuals": len(run), "generations": run.n_generations}
    resumed |= {"status": run.status, "error": before.get("error"), "settings": run.settings}
    kept = {name: before[name] for name in ("source", "started") if name in before}
    caveats = stored.get("caveats", [])
    stored.pop("awaits", None)  # those reports are among its rows now
    stored |= {
        **{name: value for name, value in new.items() if name not in ("extras", "observations")},
        "tags": run.tags | new["tags"] | run.tags,
        "settings": run.settings | new.get("settings", {}),
        "caveats": caveats + [entry for entry in new.get("caveats", ()) if entry not in caveats],
        "provenance": new["provenance"] | kept | {"resumed": [*before.get("resumed", ()), resumed]},
    }


def _agree(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> bool:
    return all([theirs.get(name, value) == value for name, value in ours.items()])  # noqa: C419


def _bits(genomes: Any, is_counted: Any) -> float:
    """Roughly, how unlikely it is that another search draws these genomes."""
    if not is_counted.any():
        return 0.0
    tokens = Encoder().tokens([genomes[k] for k in np.flatnonzero(is_counted)[:_TELLING_BITS]])
    values = tokens.values[np.abs(tokens.values) < 1e9]
    if (values.round(6) != values).any():
        return np.inf
    is_gene = np.ones(len(tokens.codes), bool)
    is_gene[np.append(0, tokens.ends[:-1])] = False  # a genome's first token gives its length
    genes = set(zip(tokens.codes[is_gene].tolist(), tokens.values[is_gene].tolist(), strict=True))
    return float(is_gene.sum() * np.log2(max(1, len(genes))))


def _goes_on(stored: FloatArray, fitness: FloatArray) -> bool:
    """Whether a batch lies where a run had got to, beyond everything that it began with."""
    stored, fitness = stored[np.isfinite(stored)], fitness[np.isfinite(fitness)]
    count = min(max(len(stored) // 10, _FEWEST_COMPARED), _MOST_COMPARED)
    if len(stored) < 2 * count or not len(fitness):
        return False
    early, late, now = stored[:count], np.median(stored[-count:]), np.median(fitness)
    gain = late - np.median(early)
    is_beyond = now > early.max() if gain > 0 else now < early.min()
    return bool(is_beyond and abs(now - late) < abs(gain))
