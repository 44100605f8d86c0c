"""The effort against which runs are compared: evaluations, wherever they were all counted."""

import copy
from collections.abc import Iterable, Sequence
from enum import StrEnum

import numpy as np

from evotrace._text import counted
from evotrace.model import CaveatCode, IntArray, Run

SIMILAR_BUDGET = 0.05  # frameworks that skip unchanged individuals vary about this much
MISCOUNTED = (CaveatCode.UNSEEN_EVALUATIONS, CaveatCode.UNSURE_EVALUATIONS)


class Axis(StrEnum):
    """The unit of budgets and running times."""

    EVALUATIONS = "evaluations"
    GENERATIONS = "generations"
    PERCENT = "percent of the run"

    def length(self, run: Run) -> int:
        """How far the run got. One that did not finish has not reached 100 percent."""
        if self is Axis.EVALUATIONS or not len(run):
            return run.n_evaluations
        return run.n_generations if self is Axis.GENERATIONS else 100 - (run.status != "finished")

    def spent(self, run: Run) -> IntArray:
        """``(n,)`` the effort so far when each individual was known; at least 1."""
        if self is Axis.EVALUATIONS:
            return np.maximum(run.spent, 1)
        steps: IntArray = np.minimum(run.born + 1, run.n_generations)
        if self is Axis.GENERATIONS:
            return steps
        if not run.n_generations:
            steps = np.arange(1, len(run) + 1)
        return -(-steps * self.length(run) // (run.n_generations or len(run)))

    def cut(self, run: Run, budget: int) -> Run:
        """The run's whole generations within the budget, as a run of their own."""
        run = copy.copy(run)
        if self is Axis.PERCENT or self.length(run) <= budget:
            return run
        rows = int(np.searchsorted(self.spent(run), budget, side="right"))
        count = int(np.searchsorted(run.born_end, rows, side="right"))
        if self is Axis.GENERATIONS:
            count = budget
        return run.beginning(int(run.born_end[count - 1]) if count else max(rows, 1), count)

    def amount(self, budget: int) -> str:
        """``1,000 evaluations``."""
        return "the whole run" if self is Axis.PERCENT else counted(budget, self.value[:-1])

    @property
    def caution(self) -> str:
        """Why the axis is not evaluations, as a sentence for the verdict."""
        if self is Axis.EVALUATIONS:
            return ""
        how = "by generation" if self is Axis.GENERATIONS else "at their ends, whatever they cost"
        return f"Not all evaluations were counted, so the runs are compared {how}."


def choose_axis(problems: Iterable[Iterable[Sequence[Run]]], has_budget: bool) -> Axis:
    """The axis that all runs share. Each problem gives the runs of each of its groups.

    Cutting runs to the same number of generations would favour the larger population, so
    generations serve only if the groups ran equally many, or if the user names a number.
    """
    groups = [[[run for run in group if len(run)] for group in problem] for problem in problems]
    runs = [run for problem in groups for group in problem for run in group]
    if not any(run.has_caveat(*MISCOUNTED) for run in runs):
        return Axis.EVALUATIONS
    if any(not run.n_generations or run.has_caveat(CaveatCode.UNSURE_POPULATIONS) for run in runs):
        return Axis.PERCENT
    for problem in groups:
        finished = ([run.n_generations for run in g if run.status == "finished"] for g in problem)
        longest = [max(lengths) for lengths in finished if lengths] or [0]
        if not has_budget and min(longest) < max(longest) * (1 - SIMILAR_BUDGET) - 1:
            return Axis.PERCENT
    return Axis.GENERATIONS
