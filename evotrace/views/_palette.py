"""Colours shared by the figures and the pages. All can be told apart by colour-blind readers."""

import numpy as np
from numpy.typing import NDArray

# Okabe and Ito's palette, with Paul Tol's indigo and wine in place of its pale yellow and black.
CATEGORIES = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#332288",
    "#882255",
)
INK = "#1b2230"
MUTED = "#5d6675"
GRID = "#e7eaef"
GREY = "#c3c8d0"
BEST = "#e0301e"
INFEASIBLE = "#e3b7cf"
MISSING = "#9a948c"


def category(index: int) -> str:
    """The colour of the index-th group or series."""
    return CATEGORIES[index % len(CATEGORIES)]


def ramp(name: str, count: int) -> NDArray[np.float64]:
    """RGB rows of a matplotlib colour map, less the pale end that vanishes on white."""
    from matplotlib import colormaps

    return np.asarray(colormaps[name](np.linspace(0, 0.94, count)))[:, :3]
