"""The objective space of a run with several objectives."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from evotrace.analysis import evenly
from evotrace.errors import InputError
from evotrace.plots._axes import axes_or_new, explain, legend, style
from evotrace.plots._dots import MOST_SHOWN, dot_style, generation_in
from evotrace.views import CATEGORIES, GREY, drawable, objective_label

if TYPE_CHECKING:
    from evotrace.analysis import Analysis


def plot_front(
    analysis: Analysis,
    generation: int | None = None,
    *,
    objectives: tuple[int, int] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """Draw a generation's population against the Pareto front of the whole run.

    Args:
        analysis: The run's analysis.
        generation: Which one; the last by default.
        objectives: The columns of ``run.fitness`` to put across and up.
        ax: Where to draw.
    """
    run = analysis.run
    count = run.objectives.count
    if not run.objectives.is_pareto:
        return explain(
            axes_or_new(ax), "A Pareto front needs several objectives of equal standing."
        )
    if len(objectives) != 2 or not all(k in range(count) for k in objectives):
        raise InputError(f"objectives must be two numbers from 0 to {count - 1}; got {objectives}.")
    generation = generation_in(range(run.n_generations), generation)
    front = evenly(analysis.front, MOST_SHOWN)
    ids = np.append(front, evenly(run.population(generation), MOST_SHOWN))
    ([x], x_label), ([y], y_label) = (
        drawable([run.fitness[ids, k]], objective_label(run, k)) for k in objectives
    )
    ax = axes_or_new(ax)
    style(ax, "Pareto front", x_label, y_label)
    split = len(front)
    handles = [
        ax.scatter(x[:split], y[:split], s=dot_style(ax, split)["s"], color=GREY, linewidths=0),
        ax.scatter(
            x[split:], y[split:], color=CATEGORIES[0], **dot_style(ax, len(ids) - split, 30)
        ),
    ]
    legend(ax, handles, ["front of the whole run", f"generation {generation:,}"], loc="best")
    return ax
