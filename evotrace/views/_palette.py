"""Colours shared by the figures and the pages."""

import numpy as np
from numpy.typing import NDArray

# Okabe and Ito's palette, with Paul Tol's indigo and wine in place of its pale yellow and black.
# Colour-blind readers can tell these apart.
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
#: For keys with more entries than that, at the cost of some likeness.
MANY_CATEGORIES = (
    *CATEGORIES,
    "#999933",
    "#aa4499",
    "#117733",
    "#8c510a",
    "#ddcc77",
    "#9a8cff",
    "#66d9b8",
    "#ff9d8a",
)
INK = "#1b2230"
MUTED = "#5d6675"
GRID = "#e7eaef"
GREY = "#c3c8d0"
BEST = "#e0301e"
INFEASIBLE = "#e3b7cf"
MISSING = "#9a948c"
HEAT = "#1f7fd0"

# Each of these would vanish on a dark page, or else stand out where it should recede.
_ON_DARK = {
    "#0072b2": "#3b9be0",
    "#56b4e9": "#a6dcf7",
    "#332288": "#7461e0",
    "#882255": "#c7457f",
    "#117733": "#3fae4a",
    "#8c510a": "#b9772a",
    INK: "#e6e9ef",
    MUTED: "#9aa4b5",
    GREY: "#4d5666",
    INFEASIBLE: "#8a5a76",
}


def category(index: int) -> str:
    """The colour of the index-th group or series."""
    return CATEGORIES[index % len(CATEGORIES)]


def on_dark(colour: str) -> str:
    """What stands for a colour on a dark background."""
    return _ON_DARK.get(colour, colour)


def ramp(name: str, count: int, dark: bool = False) -> NDArray[np.float64]:
    """RGB rows of a matplotlib colour map, from the end that stands out most on the background."""
    from matplotlib import colormaps

    ends = (1, 0.2) if dark else (0, 0.94)
    return np.asarray(colormaps[name](np.linspace(*ends, count)))[:, :3]
