"""A run as a table with a row per individual, which is read a block of rows at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from evotrace._progress import track
from evotrace.analysis.comparison import genome_text
from evotrace.model import Array, IntArray, Mark, Parentage, Run, variable_columns

_BLOCK_CELLS = 500_000
_BLOCK_MEMBERS = 1 << 16


class IdLists(NamedTuple):
    """A list of ids for each row, end to end, and the text of an empty list."""

    ids: IntArray
    ends: IntArray
    empty: str = "[]"


class Part(NamedTuple):
    """Columns of one type that are read together, as ``(rows,)`` or ``(rows, columns)``."""

    names: list[str]
    read: Callable[[slice], Array | IdLists]


Tabulate = Callable[[Run, int], list[Part]]


@dataclass(frozen=True)
class Layout:
    """A run that was read whole without a fault, and the type of each of its columns.

    The type of a column of lists is None.
    """

    run: Run
    tabulate: Tabulate
    types: dict[str, np.dtype | None]

    @classmethod
    def of(cls, run: Run, tabulate: Tabulate) -> "Layout":
        parts = tabulate(run, 0)
        types: dict[str, np.dtype | None] = {}
        for rows in _blocks(run, parts):
            for part in parts:
                values = part.read(rows)
                if not rows.start:
                    kind = None if isinstance(values, IdLists) else values.dtype
                    types |= dict.fromkeys(part.names, kind)
        return cls(copy(run), tabulate, types)


def tables(layouts: Sequence[Layout]) -> Iterator[tuple[list[Part], Iterable[slice]]]:
    """Each run's parts, and the blocks of rows to read them in."""
    first_id, is_one = 0, len(layouts) == 1
    for layout in layouts if is_one else track(layouts, "Exporting runs"):
        parts = layout.tabulate(copy(layout.run), first_id)
        blocks = _blocks(layout.run, parts)
        yield parts, track(blocks, "Exporting") if is_one else blocks
        first_id += len(layout.run)


def _blocks(run: Run, parts: Sequence[Part]) -> list[slice]:
    step = max(1, _BLOCK_CELLS // sum(len(part.names) for part in parts))
    return [slice(start, min(start + step, len(run))) for start in range(0, len(run), step)]


def evaluations(run: Run, first_id: int, with_genomes: bool) -> list[Part]:
    """The run's number and tags, and then what is known of each individual."""
    last_held = _last_generations(run)
    ours = {"run": run.number, **{f"tag_{name}": value for name, value in run.tags.items()}}
    opening = [Part([name], partial(_repeated, value)) for name, value in ours.items()]
    opening += [Part(["id"], _ids), Part(["generation"], partial(_born, run))]
    kinds = np.array([kind.name.lower() for kind in Parentage], object)
    chains = np.array(["+".join(chain) for chain in run.operator_chains], object)
    lineage = [
        Part(["parents"], partial(_parents, run)),
        Part(["parentage"], lambda rows: kinds[run.read("parentage", rows)]),
        Part(["operator"], lambda rows: chains[run.operator_codes[rows]]),
        Part(["last_generation"], last_held.__getitem__),
    ]
    if any(run.objectives.maximize):
        senses = "+".join("max" if is_max else "min" for is_max in run.objectives.maximize)
        lineage.append(Part(["direction"], partial(_repeated, senses)))
    lineage += [Part([m.array], mask.__getitem__) for m in Mark if (mask := run.marked(m)).any()]
    if run.n_evaluations != run.evaluated.sum():
        lineage.append(Part(["evaluations"], run.spent.__getitem__))
    if with_genomes and not run.genomes.is_matrix:
        lineage.append(Part(["genome"], lambda rows: _texts(run.genomes[rows])))
    taken = {name for part in opening + lineage for name in part.names}
    taken |= {"individual", "ancestor_list", "origin_time", "destruction_time", "evaluations"}
    taken |= {mark.array for mark in Mark}

    def named(prefix: str, parts: Iterable[Part]) -> Iterator[Part]:
        for part in parts:
            names = []
            for name in part.names:
                while name in taken:
                    name = f"{prefix}_{name}"
                taken.add(name)
                names.append(name)
            yield part._replace(names=names)

    objectives, constraints = run.objectives.names, run.objectives.constraint_names
    limits = [Part(list(constraints), partial(run.read, "constraints"))] if constraints else []
    measures = (
        [Part(list(run.measure_names), run.measures.__getitem__)] if run.measure_names else []
    )
    timed = [_column("seconds", run.seconds)] if run.is_timed else []
    return [
        *opening,
        *named("objective", [Part(list(objectives), partial(run.read, "fitness"))]),
        *named("constraint", limits),
        *lineage,
        *named("measure", measures),
        *named("variable", _variables(run) if with_genomes else []),
        *named("extra", [_column(name, values) for name, values in run.extras.items()]),
        *named("evaluation", timed),
    ]


def phylogeny(run: Run, first_id: int, with_genomes: bool) -> list[Part]:
    """The four properties of the ALife standard, and then ours. Time is counted in generations."""
    parts = {part.names[0]: part for part in evaluations(run, first_id, with_genomes)}
    last_held = parts.pop("last_generation").read

    def destroyed(rows: slice) -> Array:
        held = np.asarray(last_held(rows))
        last = np.maximum(_born(run, rows), held)
        # Those still waiting for the selection of an unfinished generation are alive too.
        is_alive = (last == run.n_generations) | (held == run.n_generations - 1)
        return np.where(is_alive, np.inf, (last + 1).astype(object))

    def ancestors(rows: slice) -> IdLists:
        ids, ends, _ = _parents(run, rows)
        pairs = np.column_stack([np.searchsorted(ends, np.arange(len(ids)), side="right"), ids])
        kept = np.sort(np.unique(pairs, axis=0, return_index=True)[1])
        return IdLists(ids[kept] + first_id, np.searchsorted(kept, ends), "[none]")

    del parts["parents"]
    parts["id"] = Part(["individual"], _ids)
    return [
        Part(["id"], lambda rows: _ids(rows) + first_id),
        Part(["ancestor_list"], ancestors),
        Part(["origin_time"], parts.pop("generation").read),
        Part(["destruction_time"], destroyed),
        *parts.values(),
    ]


def _variables(run: Run) -> list[Part]:
    """A matrix stays in the store, unless its genes stand for named choices."""
    if run.genomes.is_matrix:
        columns = variable_columns(run.beginning(1, 0))
        if not any(column.scale.choices for column in columns.values()):
            return [Part(list(columns), run.genomes.matrix)]
    return [_column(name, column.values) for name, column in variable_columns(run).items()]


def _column(name: str, values: Array) -> Part:
    if values.ndim == 1 and values.dtype != object:
        return Part([name], values.__getitem__)
    return Part([name], lambda rows: _texts(values[rows].tolist()))


def _texts(values: Sequence[object]) -> Array:
    """Numbers, text and None as they are, and anything else as text."""
    plain = (v.tolist() if isinstance(v, np.ndarray | np.generic) else v for v in values)
    cells = (v if v is None or isinstance(v, int | float | str) else genome_text(v) for v in plain)
    return np.fromiter(cells, object, len(values))


def _repeated(value: object, rows: slice) -> Array:
    is_number = isinstance(value, float) or (type(value) is int and abs(value) < 2**63)
    one = np.array([value]) if is_number else _texts([value])
    return np.broadcast_to(one, rows.stop - rows.start)


def _ids(rows: slice) -> IntArray:
    return np.arange(rows.start, rows.stop)


def _born(run: Run, rows: slice) -> Array:
    return np.searchsorted(run.born_end, _ids(rows), side="right")


def _parents(run: Run, rows: slice) -> IdLists:
    ends = run.read("parents_end", slice(max(rows.start - 1, 0), rows.stop))
    start, ends = (int(ends[0]), ends[1:]) if rows.start else (0, ends)
    return IdLists(run.read("parents", slice(start, int(ends[-1]))), ends - start)


def _last_generations(run: Run) -> Array:
    """The last generation whose population held each individual; -1 if none did."""
    if run.archive is not None:
        return run.last_present
    last = np.full(len(run), -1, np.int32)  # ``last_present`` would hold all populations at once
    for start in range(0, run.members_end.max(initial=0), _BLOCK_MEMBERS):
        members = run.read("members", slice(start, start + _BLOCK_MEMBERS))
        slots = start + np.arange(len(members))
        np.maximum.at(last, members, np.searchsorted(run.members_end, slots, "right").astype("i4"))
    return last
