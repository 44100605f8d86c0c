"""What the colour of a dot stands for."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from evotrace._text import shorten, visible
from evotrace.errors import InputError
from evotrace.model import FloatArray, IntArray, Run
from evotrace.views._palette import CATEGORIES, GREY, INFEASIBLE, MISSING, ramp
from evotrace.views._scale import Scale

if TYPE_CHECKING:
    from evotrace.analysis import Analysis

# A dot's colour is one byte. The first STEPS values form the ramp; the rest stand apart from it.
STEPS = 254
_INFEASIBLE = _OTHER = 254
_MISSING = 255


@dataclass(frozen=True)
class Colouring:
    """A colour for every individual of a run, and its key.

    Attributes:
        levels: Each individual's index into ``palette``. Low levels are drawn on top.
        palette: ``(256, 3)`` RGB bytes.
        ticks: Positions from 0 to 1 along the ramp, with labels. Empty if there is no ramp.
        keys: Levels that are named one by one.
    """

    label: str
    levels: NDArray[np.uint8]
    palette: NDArray[np.uint8]
    ticks: list[tuple[float, str]]
    keys: list[tuple[int, str]]

    def rgb(self, ids: IntArray) -> FloatArray:
        """The individuals' colours, for matplotlib."""
        return self.palette[self.levels[ids]] / 255


def colouring_names(run: Run) -> list[str]:
    """What a run can be coloured by."""
    names = ["fitness", "operator", "novelty", "generation"]
    if run.objectives.count > 1:
        names += [f"objective {k + 1}" for k in range(run.objectives.count)]
    return names + ["violation"] * bool(run.violation.any())


def fitness_label(run: Run) -> str:
    """What the one number that ranks individuals is called."""
    return "fitness" if run.objectives.count == 1 else "score"


def colouring_of(analysis: "Analysis", name: str) -> Colouring:
    """Colour a run by one of ``colouring_names``. The scale covers the whole run."""
    run = analysis.run
    if name not in colouring_names(run):
        raise InputError(f"color must be one of {colouring_names(run)}; got {name!r}.")
    if name == "operator":
        return _by_operator(run)
    if name == "novelty":
        return _graded(name, analysis.novelty, "plasma", missing="not measured")
    if name == "generation":
        return _graded("born in generation", run.born.astype(float), "cividis")
    if name == "violation":
        return _graded("constraint violation", run.violation, "plasma")
    if name == "fitness" and run.objectives.count > 1:
        name, values, flip = fitness_label(run), run.score, False
    else:
        column = 0 if name == "fitness" else int(name.split()[1]) - 1
        values, flip = run.fitness[:, column], run.objectives.maximize[column]
    # Where some are feasible, an infeasible individual must not look like the best.
    infeasible = run.violation != 0 if (run.violation == 0).any() else None
    return _graded(name, values, "viridis", flip=flip, infeasible=infeasible)


def _graded(
    label: str,
    values: FloatArray,
    colour_map: str,
    *,
    flip: bool = False,
    infeasible: NDArray[np.bool_] | None = None,
    missing: str = "NaN",
) -> Colouring:
    graded = values if infeasible is None else values[~infeasible]
    scale = Scale.fit(graded)
    positions = scale.position(values)
    ticks = scale.ticks() if np.isfinite(graded).any() else []
    if flip:
        positions, ticks = 1 - positions, [(1 - at, text) for at, text in ticks]
    levels = np.where(np.isnan(positions), _MISSING, positions * (STEPS - 1) + 0.5).astype(np.uint8)
    if infeasible is not None:
        levels[infeasible] = _INFEASIBLE
    names = {_INFEASIBLE: "infeasible", _MISSING: missing}
    keys = [(level, name) for level, name in names.items() if (levels == level).any()]
    palette = np.vstack([ramp(colour_map, STEPS) * 255, _bytes(INFEASIBLE), _bytes(MISSING)])
    label += "" if scale.kind == "linear" else f" ({scale.kind} scale)"
    return Colouring(label, levels, palette.round().astype(np.uint8), sorted(ticks), keys)


def operator_label(chain: tuple[str, ...]) -> str:
    """A sequence of operators as one name."""
    return visible(" + ".join(chain)) if chain else "no operator"


def operator_colours(run: Run) -> dict[str, str]:
    """The colours of the most used operators, by label, in order of use."""
    uses = np.bincount(run.operator_codes)
    chains = (run.operator_chains[code] for code in np.argsort(-uses, kind="stable"))
    labels = dict.fromkeys(operator_label(chain) for chain in chains if chain)
    return dict(zip(labels, CATEGORIES, strict=False))


def account_colours(run: Run, names: list[str]) -> dict[str, str]:
    """A colour for each operator: the one that it has alone on the map, or else a spare one."""
    on_map = operator_colours(run)
    own = {name: on_map[visible(name)] for name in names if visible(name) in on_map}
    spare = (colour for colour in reversed(CATEGORIES) if colour not in own.values())
    return {name: own.get(name) or next(spare, MISSING) for name in names}


def _by_operator(run: Run) -> Colouring:
    colours = operator_colours(run)
    keys = [(level, shorten(label, 60)) for level, label in enumerate(colours)]
    own = {label: level for level, label in enumerate(colours)}
    level_of = [
        own.get(operator_label(chain), _OTHER) if chain else _MISSING
        for chain in run.operator_chains
    ]
    if _OTHER in level_of:
        keys.append((_OTHER, f"{level_of.count(_OTHER):,} more"))
    if _MISSING in level_of:
        keys.append((_MISSING, operator_label(())))
    palette = np.zeros((256, 3), np.uint8)
    palette[: len(CATEGORIES)] = [_bytes(colour) for colour in CATEGORIES]
    palette[[_OTHER, _MISSING]] = _bytes(MISSING), _bytes(GREY)
    return Colouring(
        "operator", np.array(level_of, np.uint8)[run.operator_codes], palette, [], keys
    )


def _bytes(colour: str) -> list[int]:
    return list(bytes.fromhex(colour[1:]))
