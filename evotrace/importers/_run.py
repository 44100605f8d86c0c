"""One run of a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow
from pyarrow import compute

from evotrace.errors import InputError
from evotrace.importers import _cells
from evotrace.importers._block import Block
from evotrace.importers._columns import Choices
from evotrace.importers._generations import Generations, Lifetimes
from evotrace.importers._genomes import Genomes
from evotrace.importers._individuals import LOST, Individuals
from evotrace.model import (
    NOT_EVALUATED,
    BoolArray,
    CaveatCode,
    IntArray,
    Mark,
    Parentage,
    Problem,
    row_hashes,
)
from evotrace.recording import Session, padded, take

_CAVEATS = {
    "direction": (
        CaveatCode.UNSURE_DIRECTION,
        "The table does not say whether less or more fitness is better, so less counts as better. "
        "Import it with --maximize or --minimize.",
    ),
    "members": (
        CaveatCode.UNSEEN_EVALUATIONS,
        "The table lists each generation's members, so candidates that were rejected or evaluated "
        "again are not counted. A column of the evaluations so far would count them.",
    ),
    "offspring": (
        CaveatCode.UNSURE_POPULATIONS,
        "Each generation's rows are taken for its population, though the table shows no survivors. "
        "If they are the whole population, import it with --rows members.",
    ),
    "sparse": (
        CaveatCode.UNSURE_POPULATIONS,
        "The log has only some evaluations, and no generations. Each gap in it ends one.",
    ),
    "lifetimes": (
        CaveatCode.UNSURE_POPULATIONS,
        "The export gives only each individual's first and last generation, and the populations "
        "that this makes differ in size. One may have had several places, or left and come back.",
    ),
    "parents": (CaveatCode.INCOMPLETE, "Some parents have no earlier row in the table."),
    "genomes": (CaveatCode.NO_GENOMES, "The source has no genomes. Each is stored as one NaN."),
}

_PARENTAGES: dict[str | None, int] = {kind.name.lower(): kind for kind in Parentage}
_GOES_BACK = (
    "goes back, so it does not count one run's evaluations. Pass --run with the column that tells "
    "runs apart, or --restarts, or --ignore with this one."
)


class TableRun:
    """Writes a run's rows, a block at a time.

    Attributes:
        n_calls: How many evaluations the run made in all, if the source says so beside its rows.
    """

    def __init__(
        self, session: Session, first: Block, choices: Choices, tags: Mapping[str, Any], notes: Any
    ) -> None:
        """``notes`` is what the source says of this run beside its rows, as our Parquet does."""
        columns, self._choices = first.columns, choices
        self._columns, self.n_calls = columns, notes.get("evaluations")
        self._genomes = Genomes(first, [columns.find(name) for name in choices.named("text")])
        self._fitness, self._constraints = columns["fitness"], columns["constraints"]
        if columns.is_export:  # its runs may be of different problems
            self._fitness = [k for k in self._fitness if not first.is_empty(k)] or self._fitness
            self._constraints = [k for k in self._constraints if not first.is_empty(k)]
        self._objectives = {place: first.width(place) for place in self._fitness}
        self._limits = {
            place: None if place in columns["feasibility"] else first.width(place)
            for place in self._constraints
        }
        problem = Problem(**self._declared() | Problem.of(notes.get("problem", {})).declared)
        self._run = session.start(
            notes.get("source", "table"), problem, tags=tags, settings=notes.get("settings")
        )
        self.recorder = recorder = self._run.recorder
        if (maximize := self._direction(first)) is not None:
            recorder.describe(maximize=maximize)
        for code, message in notes.get("caveats", ()):
            recorder.caveat(code, message)
        self._individuals = Individuals()
        self._generations = (Lifetimes if columns["last_generation"] else Generations)(recorder)
        self._first_generation, self._n_evaluated = 0.0, 0
        self._n_unseen = self._last_count = self._first_count = 0
        self._may_survive = bool(columns["generation"]) and choices.rows != "evaluations"
        self._may_survive &= not columns.is_export
        if columns["evaluations"] and not columns.is_export:
            counts = first.counts(columns["evaluations"][0])[:2]
            if len(counts) == 2 and counts[1] == counts[0] + 1:  # each row is one, from any start
                self._first_count = 0 if self.n_calls else int(counts[0]) - 1
                self._may_survive &= bool(columns["id"]) or choices.rows == "members"

    @property
    def position(self) -> float:
        """The last row's generation, or else its count of evaluations."""
        label = self._generations.label if self._columns["generation"] else None
        return self._last_count + self._first_count if label is None else label

    def add(self, block: Block) -> None:
        columns, start = self._columns, len(self.recorder)
        fitness, has_no_result = block.results(self._objectives), _has_no_result(block)
        fitness[has_no_result] = np.nan
        genomes, hashes = self._genomes.read(block, self._may_survive)
        labels = block.counts(columns["generation"][0]) if columns["generation"] else None
        contents = hashes + row_hashes(fitness) if self._may_survive else None
        numbers, lineage = self._identify(block, labels, contents)
        new = np.flatnonzero(np.diff(np.maximum.accumulate(np.append(start - 1, numbers))))
        marks = np.zeros(len(block), np.int64)
        for mark in (mark for mark in Mark if columns[mark.array]):
            marks[block.numbers(columns[mark.array][0]) > 0] |= mark
        if len(new):
            given = lineage | self._details(block, has_no_result)
            given["marks"] = marks if marks.any() else None
            extras = {
                columns.title(place): _extra(block, place)
                for place in columns["extras"]
                if not block.is_empty(place)
            }
            if len(new) < len(block):
                genomes, fitness = take(genomes, new), fitness[new]
                given = {name: take(values, new) for name, values in given.items()}
                extras = {name: take(values, new) for name, values in extras.items()}
            self._run.record(genomes, fitness, extras=extras, **given)
        is_call = np.zeros(len(block), bool)
        is_call[new] = marks[new] & NOT_EVALUATED == 0
        self._end_generations(block, labels, numbers, self._unseen(block, is_call))

    def finish(self) -> None:
        columns, choices, individuals = self._columns, self._choices, self._individuals
        has_generations = bool(columns["generation"])
        unseen = self.n_calls and self.n_calls - self._n_evaluated
        is_sparse = not has_generations and bool(self._n_unseen or unseen)
        if has_generations or is_sparse:
            self._generations.finish(unseen)
        lists_members = choices.rows == "members" or individuals.n_survivors > 0
        doubts = {
            "direction": not self.recorder.knows_direction,
            "members": lists_members and not columns["evaluations"],
            "offspring": has_generations and not (lists_members or columns["last_generation"]),
            "sparse": is_sparse,
            "lifetimes": columns["last_generation"] and len(self._generations.sizes) > 1,
            "parents": individuals.n_lost_parents,
            "genomes": self._genomes.are_missing,
        }
        for name in filter(doubts.get, doubts):
            self.recorder.caveat(*_CAVEATS[name])
        self._run.close()

    def _declared(self) -> dict[str, Any]:
        names = {
            "variables": self._genomes.names,
            "objectives": self._names(self._objectives),
            "constraints": self._names(self._limits),
        }
        # Columns that only have a number take the names that unnamed things have.
        return {key: each for key, each in names.items() if each and not "".join(each).isdecimal()}

    def _names(self, widths: Mapping[int, int | None]) -> list[str]:
        titles = ((self._columns.title(place), width or 1) for place, width in widths.items())
        names = [
            title if width == 1 else f"{title}_{k}" for title, width in titles for k in range(width)
        ]
        return [] if self._columns.is_optuna and names in (["fitness"], ["constraint"]) else names

    def _direction(self, first: Block) -> Any:
        maximize, columns = self._choices.maximize, self._columns
        sources = [place for place, width in self._objectives.items() for _ in range(width or 1)]
        if maximize is None and columns["last_generation"] and not self.recorder.knows_direction:
            texts = [
                _cells.words(first.arrays[place][:1])[0] or "" for place in columns["direction"]
            ]
            senses = "".join(texts).split("+")  # our export names them if any is maximised
            if set(senses) <= {"", "max", "min"}:
                return [sense == "max" for sense in senses]
        if maximize is None:
            is_clear = all(map(columns.is_minimised, self._fitness))
            return False if is_clear and not self.recorder.knows_direction else None
        if np.asarray(maximize).dtype.kind == "U":
            places = [columns.find(name) for name in self._choices.named("maximize")]
            if not set(places) <= set(columns["fitness"]):
                raise InputError("A column that is to be maximised is not among the objectives.")
            return [place in places for place in sources]
        if np.size(maximize) not in (1, len(sources)):
            raise InputError(
                f"maximize has {np.size(maximize)} entries for {len(sources)} objectives."
            )
        return maximize

    def _identify(
        self, block: Block, labels: Any, contents: Any
    ) -> tuple[IntArray, dict[str, Any]]:
        """Each row's individual, and its parents and parentage."""
        columns, start = self._columns, len(self.recorder)
        if labels is not None and not start:
            self._first_generation = labels[0]
        # Without generations, one that a table of parents gives none is a founder.
        is_founder = (
            bool(columns["parents"]) if labels is None else labels == self._first_generation
        )
        kinds = np.full(len(block), Parentage.UNKNOWN, np.int8)
        kinds[is_founder] = Parentage.FOUNDER
        if contents is None and not columns["parents"]:
            return np.arange(start, start + len(block)), {"parentage": kinds}
        ids = _cells.ids(block.arrays[columns["id"][0]]) if columns["id"] else None
        if not columns["parents"]:
            return self._individuals.identify(labels, ids, contents)[0], {"parentage": kinds}

        parents, children = block.parents()
        numbers, found = self._individuals.identify(labels, ids, contents, parents, children)
        counts = np.bincount(children[found >= 0], minlength=len(block))
        kinds[counts > 0] = Parentage.EXACT
        for place in columns["parentage"]:
            kinds[:] = [_PARENTAGES.get(name, 0) for name in _cells.words(block.arrays[place])]
        orphans = children[found == LOST]
        kinds[orphans] = np.where(counts[orphans], Parentage.PARTIAL, Parentage.UNKNOWN)
        return numbers, {"parents": padded(found[found >= 0], counts.tolist()), "parentage": kinds}

    def _details(self, block: Block, has_no_result: BoolArray) -> dict[str, Any]:
        details: dict[str, Any] = {}
        if self._constraints:
            details["constraints"] = limits = block.results(self._limits)
            if self._columns.is_optuna:  # a constraint that a complete trial has not set is met
                is_blank = np.array([_cells.is_missing(block.arrays[k]) for k in self._limits]).T
                is_blank = is_blank.repeat([width or 1 for width in self._limits.values()], axis=1)
                limits[is_blank & ~has_no_result[:, None]] = 0
        for place in self._columns["seconds"]:
            if not block.is_empty(place):
                details["seconds"] = block.numbers(place)
        for place in self._columns["operator"]:
            names = block.unescaped(_cells.words(block.arrays[place]))
            chains = {
                name: tuple(filter(None, map(str.strip, (name or "").split("+"))))
                for name in set(names)
            }
            details["operator"] = list(map(chains.__getitem__, names))
        return details

    def _unseen(self, block: Block, is_call: Any) -> IntArray | None:
        """For each row, the calls so far that have none."""
        seen = self._n_evaluated + np.cumsum(is_call)
        self._n_evaluated = int(seen[-1])
        for place in self._columns["evaluations"]:
            if not block.is_empty(place):
                counts = block.counts(place).astype(np.int64) - self._first_count
                if (is_back := np.diff(counts, prepend=self._last_count) < 0).any():
                    raise block.complaint(int(is_back.argmax()), place, _GOES_BACK)
                unseen: IntArray = counts - seen
                self._last_count, self._n_unseen = int(counts[-1]), int(unseen[-1])
                return unseen
        return None

    def _end_generations(self, block: Block, labels: Any, numbers: IntArray, unseen: Any) -> None:
        generations = self._generations
        if isinstance(generations, Lifetimes):
            last = block.counts(self._columns["last_generation"][0]).astype(np.int64)
            generations.add_lives(labels.astype(np.int64), numbers, last, unseen)
        elif labels is not None:
            generations.add(labels, numbers, unseen)
        elif unseen is not None:
            generations.add(unseen.astype(float), numbers, unseen)


def _has_no_result(block: Block) -> BoolArray:
    """A pruned trial's value is only its last report, so it must not pass for the best."""
    columns, found = block.columns, np.zeros(len(block), bool)
    for place, name in enumerate(columns.names):
        if name.lower() in ("state", "status") and place not in columns["variables"]:
            states = ("pruned", "trialstate.pruned", *(["fail"] if columns.is_optuna else []))
            texts = compute.utf8_lower(_cells.texts(block.arrays[place]))
            found |= compute.is_in(texts, pyarrow.array(states)).to_numpy(zero_copy_only=False)
    return found & (not columns.is_export)


def _extra(block: Block, place: int) -> Any:
    try:
        return _cells.floats(_cells.numbers(block.arrays[place], block.decimal))
    except _cells.NotANumber:
        return block.values(place)
