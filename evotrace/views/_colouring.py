"""What the colour of a dot stands for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from evotrace._text import counted, shorten, visible
from evotrace.errors import InputError
from evotrace.model import BoolArray, Column, FloatArray, IntArray, NamedColumns, Run
from evotrace.views._palette import (
    CATEGORIES,
    GREY,
    INFEASIBLE,
    MANY_CATEGORIES,
    MISSING,
    on_dark,
    ramp,
)
from evotrace.views._scale import Scale
from evotrace.views._table import extra_columns

if TYPE_CHECKING:
    from evotrace.analysis import Analysis

Rows = IntArray | slice

# A dot's colour is one byte. These levels form the ramp; the rest stand apart from it.
RAMP = range(1, 251)
_ZERO, _PLUS_INFINITY, _MINUS_INFINITY, _INFEASIBLE, _OTHER, _MISSING = 0, *range(251, 256)
# For each ramp, a colour that it lacks.
_ZERO_COLOURS = {"viridis": "#d81b9a", "plasma": "#009e73", "cividis": "#d81b9a"}
_APART = {_PLUS_INFINITY: "#d9a066", _MINUS_INFINITY: "#8c510a", _INFEASIBLE: INFEASIBLE}
_SCALE_SAMPLE = 200_000


@dataclass(frozen=True)
class Colouring:
    """A colour for individuals of a run, and its key.

    Attributes:
        levels: Each individual's index into ``palette``. Low levels are drawn on top.
        palette: ``(256, 3)`` RGB bytes, and ``dark_palette`` the same for a dark background.
        ticks: Positions from 0 to 1 along the ramp, with labels. Empty if there is no ramp.
        keys: Levels that are named one by one.
    """

    label: str
    levels: NDArray[np.uint8]
    palette: NDArray[np.uint8]
    dark_palette: NDArray[np.uint8]
    ticks: list[tuple[float, str]]
    keys: list[tuple[int, str]]

    def rgb(self, ids: IntArray) -> FloatArray:
        """The individuals' colours, for matplotlib."""
        return self.palette[self.levels[ids]] / 255


def colourings(analysis: "Analysis", ids: Rows = slice(None)) -> dict[str, Callable[[], Colouring]]:
    """What a run can be coloured by: its measures and objectives, its extras, its variables.

    With ``ids`` only those get a level, in that order. The scale still covers the whole run.
    """
    run = analysis.run
    offered = NamedColumns()
    offered |= {
        "fitness": partial(_by_objective, ids, run, None if run.objectives.is_pareto else 0),
        "operator": partial(_by_operator, ids, run),
        "novelty": lambda: graded(
            ids, "novelty", analysis.novelty, "plasma", zero="0 (a repeat)", missing="not measured"
        ),
        "generation": lambda: graded(ids, "born in generation", run.born.astype(float), "cividis"),
    }
    if run.violation.any():
        offered["violation"] = partial(
            graded, ids, "constraint violation", run.violation, "plasma", zero="0 (feasible)"
        )
    if analysis.families:
        offered["family"] = partial(_by_family, ids, analysis)
    for k, name in enumerate(run.objectives.names if run.objectives.count > 1 else ()):
        offered[offered.free("objective", name)] = partial(_by_objective, ids, run, k)
    variables = analysis.variables.values() if analysis.has_variables else ()
    for prefix, columns in ("extra", extra_columns(run)), ("variable", variables):
        for column in columns:
            offered[offered.free(prefix, column.name)] = partial(_by_column, ids, column)
    return offered


def colouring_of(analysis: "Analysis", name: str) -> Colouring:
    """Colour a run by one of its ``colourings``. The scale covers the whole run."""
    offered = colourings(analysis)
    if name not in offered:
        raise InputError(f"color must be one of {shorten(str(list(offered)), 400)}; got {name!r}.")
    return offered[name]()


def fitness_label(run: Run) -> str:
    """What the one number that ranks individuals is called."""
    return "score" if run.objectives.is_pareto else run.objectives.names[0]


def operator_label(chain: tuple[str, ...]) -> str:
    """A sequence of operators as one name."""
    return visible(" + ".join(chain)) if chain else "no operator"


def operator_colours(run: Run) -> dict[str, str]:
    """The colours of the most used operators, by label, in order of use."""
    uses = np.bincount(run.operator_codes)
    chains = (run.operator_chains[code] for code in np.argsort(-uses, kind="stable"))
    labels = dict.fromkeys(operator_label(chain) for chain in chains if chain)
    return dict(zip(labels, MANY_CATEGORIES, strict=False))


def _by_objective(ids: Rows, run: Run, objective: int | None) -> Colouring:
    # Where some are feasible, an infeasible individual must not look like the best.
    infeasible = run.violation > 0 if (run.violation == 0).any() else None
    if objective is None:
        return graded(ids, "score", run.score, "viridis", infeasible=infeasible)
    name, flip = run.objectives.names[objective], run.objectives.maximize[objective]
    return graded(ids, name, run.fitness[:, objective], "viridis", flip=flip, infeasible=infeasible)


def account_colours(run: Run, names: list[str]) -> dict[str, str]:
    """A colour for each operator: the one that it has alone on the map, or else a spare one."""
    on_map = operator_colours(run)
    own = {name: on_map[visible(name)] for name in names if visible(name) in on_map}
    palette = MANY_CATEGORIES[: max(len(CATEGORIES), len(names))]
    spare = (colour for colour in reversed(palette) if colour not in own.values())
    return {name: own.get(name) or next(spare, MISSING) for name in names}


def _by_operator(ids: Rows, run: Run) -> Colouring:
    labels = [operator_label(chain) for chain in run.operator_chains]
    ordered = list(dict.fromkeys([*operator_colours(run), *labels]))
    ordered = [label for label in ordered if label != operator_label(())]
    place = {label: k for k, label in enumerate(ordered)}
    codes = np.array([place.get(label, -1) for label in labels])[run.operator_codes[ids]]
    return _named("operator", codes, ordered, "other operator", operator_label(()))


def _by_family(ids: Rows, analysis: "Analysis") -> Colouring:
    names = [f"{family.name}: {family.description}" for family in analysis.families]
    codes = analysis.family_of(np.arange(len(analysis.run))[ids])
    return _named("family", codes, names, "other family", "in none")


def _by_column(ids: Rows, column: Column) -> Colouring:
    if column.categories is None and column.kind != "bit":
        # A very large run's variables are in the store, so a sample of them sets the scale.
        shown = column.numbers(ids)
        sample = column.numbers(slice(None, None, 1 + len(column.values) // _SCALE_SAMPLE))
        values, rows = np.append(shown, sample), slice(len(shown))
        return graded(rows, column.name, values, "cividis", missing="none", log=column.is_log)
    codes = np.nan_to_num(column.numbers(ids), nan=-1).astype(np.int64)
    return _named(column.name, codes, column.categories or [0, 1], "other value", "none")


def _named(
    label: str, codes: IntArray, names: Sequence[object], other: str, missing: str
) -> Colouring:
    """A colour for each of the first names. A code of -1 has none."""
    count = len(MANY_CATEGORIES)
    levels = np.select([codes < 0, codes >= count], [_MISSING, _OTHER], codes).astype(np.uint8)
    keys = {level: shorten(visible(name), 60) for level, name in enumerate(names[:count])}
    keys |= {_OTHER: counted(len(names) - count, other), _MISSING: missing}
    colours = dict(enumerate(MANY_CATEGORIES)) | {_OTHER: MISSING, _MISSING: GREY}
    return Colouring(label, levels, *_palettes(colours), [], _in_use(keys, levels))


def graded(
    ids: Rows,
    label: str,
    values: FloatArray,
    colour_map: str,
    *,
    flip: bool = False,
    infeasible: BoolArray | None = None,
    zero: str | None = None,
    missing: str = "NaN",
    log: bool = False,
    fitted: FloatArray | None = None,
) -> Colouring:
    """A ramp. 0 stands apart if it has a meaning of its own, or a log scale has no place for it."""
    if fitted is None:
        fitted = values if infeasible is None else values[~infeasible]
    fitted = fitted[np.isfinite(fitted)]
    fitted = fitted[fitted > 0] if zero or log else fitted
    scale = Scale.fit(fitted)
    if log and len(fitted):
        scale = Scale("log", scale.knots[[0, -1]])
    values = values[ids]
    positions, ticks = scale.position(values), scale.ticks() if len(fitted) else []
    if flip:
        positions, ticks = 1 - positions, [(1 - at, text) for at, text in ticks]
    steps = RAMP.start + positions * (len(RAMP) - 1) + 0.5
    levels = np.where(np.isnan(positions), _MISSING, steps).astype(np.uint8)
    if zero or scale.kind == "log":
        levels[values == 0] = _ZERO
    levels[values == np.inf], levels[values == -np.inf] = _PLUS_INFINITY, _MINUS_INFINITY
    if infeasible is not None:
        levels[infeasible[ids]] = _INFEASIBLE
    keys = {
        _ZERO: zero or "0",
        _PLUS_INFINITY: "inf",
        _MINUS_INFINITY: "-inf",
        _INFEASIBLE: "infeasible",
        _MISSING: missing,
    }
    palettes = _palettes(_APART | {_ZERO: _ZERO_COLOURS[colour_map], _MISSING: MISSING})
    for palette, dark in zip(palettes, (False, True), strict=True):
        palette[RAMP] = (ramp(colour_map, len(RAMP), dark) * 255).round()
    label += "" if scale.kind == "linear" else f" ({scale.kind} scale)"
    return Colouring(visible(label), levels, *palettes, sorted(ticks), _in_use(keys, levels))


def _in_use(keys: Mapping[int, str], levels: NDArray[np.uint8]) -> list[tuple[int, str]]:
    counts = np.bincount(levels, minlength=256)
    return [(level, name) for level, name in keys.items() if counts[level]]


def _palettes(colours: Mapping[int, str]) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    light, dark = np.zeros((2, 256, 3), np.uint8)
    for level, colour in colours.items():
        light[level], dark[level] = (list(bytes.fromhex(c[1:])) for c in (colour, on_dark(colour)))
    return light, dark
