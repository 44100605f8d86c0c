"""Labels that the figures and the pages share."""

import math

from evotrace._text import number
from evotrace.model import Run

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def power_label(value: float) -> str:
    """A tick of a log axis. Unicode superscripts spare the cost of matplotlib's maths parser."""
    if 1e-3 <= value <= 1e3 or value <= 0:
        return number(value)
    exponent = round(math.log10(value))
    if not math.isclose(math.log10(value), exponent, abs_tol=1e-9):
        return number(value)
    return "10" + str(exponent).translate(_SUPERSCRIPTS)


def objective_label(run: Run, objective: int) -> str:
    """An objective's name and direction, for an axis."""
    objectives = run.objectives
    return f"{objectives.names[objective]} ({'max' if objectives.maximize[objective] else 'min'})"


def map_label(method: str, span: range, n_generations: int) -> str:
    """A map's name in a title, a menu or a table."""
    names = {"guided": "Guided MDS", "mds": "MDS", "pca": "PCA", "tsne": "t-SNE", "umap": "UMAP"}
    part = "" if len(span) == n_generations else f", generations {span[0]:,}–{span[-1]:,}"
    return names[method] + part
