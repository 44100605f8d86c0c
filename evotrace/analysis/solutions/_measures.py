"""The part of an ``Analysis`` that is about the solutions rather than the search."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from evotrace._markup import Rows
from evotrace.analysis._archive import ArchiveMeasures
from evotrace.analysis.solutions import _best, _distributions, _families, _importance, _limits
from evotrace.analysis.solutions._best import Noise
from evotrace.analysis.solutions._distributions import Distribution
from evotrace.analysis.solutions._families import Family
from evotrace.analysis.solutions._importance import Sensitivity
from evotrace.analysis.solutions._limits import Limit
from evotrace.model import (
    Column,
    FloatArray,
    IntArray,
    NamedColumns,
    variable_columns,
    variable_names,
)

if TYPE_CHECKING:
    import pandas

_MOST_VARIABLES = 256
# A wider genome is one array in a column of its own.
_MOST_COLUMNS = 10_000


class SolutionMeasures(ArchiveMeasures):
    """Each attribute is computed on first use and kept."""

    @cached_property
    def variables(self) -> dict[str, Column]:
        """The variables by name: the first 256, if there are more."""
        return variable_columns(self.run, _MOST_VARIABLES)

    @property
    def has_variables(self) -> bool:
        """Whether each gene means something alone, as those of a tour or a tree do not."""
        return bool(self.variables) and self.run.space.kind != "permutation"

    @property
    def has_front(self) -> bool:
        """Whether the solutions are a Pareto front."""
        return self.run.objectives.is_pareto and len(self.front) > 0

    @cached_property
    def solution_ids(self) -> IntArray:
        """The front, an archive's last elites, or else the 100 best different genomes.

        They are in the order of the first objective.
        """
        if self.run.archive is not None and self.run.archive.sizes[-1] and not self.has_front:
            elites = np.unique(self.run.archive.elites()[1])
            return elites[np.argsort(self.run.rank[elites], kind="stable")]
        if not self.has_front:
            return _best.best_distinct(self.run)
        return self.front[np.lexsort(self.run.costs[self.front].T[::-1])]

    @cached_property
    def solutions(self) -> "pandas.DataFrame":
        """The individuals of ``solution_ids``, with named columns, indexed by id."""
        import pandas

        run, ids = self.run, self.solution_ids
        columns = NamedColumns("family", "genome")
        columns.add("objective", zip(run.objectives.names, run.fitness[ids].T, strict=True))
        if self.noise is not None:
            means = zip(run.objectives.names, self.noise.means.T, strict=True)
            columns.add("noise", [(f"mean_{name}", values) for name, values in means])
            columns.add("noise", [("samples", self.noise.samples)])
        if self.families:
            names = [family.name for family in self.families]
            columns["family"] = np.array([*names, None], object)[self.family_of(ids)]
        columns.add("measure", zip(run.measure_names, run.measures[ids].T, strict=True))
        is_listed = run.genomes.width <= _MOST_COLUMNS
        variables = variable_columns(run, _MOST_COLUMNS) if is_listed else {}
        columns.add("variable", ((name, each.values[ids]) for name, each in variables.items()))
        if not variables:
            columns["genome"] = np.fromiter(run.genomes[ids], object, len(ids))
        constraints = zip(run.objectives.constraint_names, run.constraints[ids].T, strict=True)
        columns.add("constraint", constraints)
        columns.add("extra", ((name, values[ids]) for name, values in run.extras.items()))
        columns.add("birth", [("generation", run.born[ids])])
        return pandas.DataFrame(columns, pandas.Index(ids, name="id"))

    @cached_property
    def noise(self) -> Noise | None:
        """What repeated evaluations say of the solutions, if the fitness is noisy."""
        ids = self.solution_ids
        return _best.noise_of(self.run, ids) if self.diagnosis.is_noisy and len(ids) else None

    @cached_property
    def sensitivity(self) -> Sensitivity:
        """``importance`` in full: with the constraints, the uncertainty, and the reasons."""
        columns = self.variables if self.has_variables else {}
        return _importance.sensitivity(self.run, columns, self.diagnosis.is_noisy)

    @cached_property
    def importance(self) -> "pandas.DataFrame":
        """The share of each objective's variation (columns) that involves each variable (rows).

        It is the total Sobol index over the ranges that the run explored, so variables that act
        together both get the credit, and a column may add up to more than 1. It is NaN where the
        run cannot tell; ``importance.attrs["notes"]`` says why, by objective and by variable.
        """
        import pandas

        found = self.sensitivity
        shares = {name: effect.shares for name, effect in found.objectives.items()}
        table = pandas.DataFrame(shares, pandas.Index(found.variables, name="variable"))
        notes = {name: f"Cannot tell: {reason}." for name, reason in found.reasons.items()}
        table.attrs["notes"] = notes | {name: e.note for name, e in found.objectives.items()}
        everyone = variable_names(self.run) if self.has_variables else ()
        return table.reindex(list(dict.fromkeys([*found.ranked, *everyone])))

    @cached_property
    def families(self) -> list[Family]:
        """Groups of designs on the front that a gap in some variable sets apart."""
        if not (self.has_front and self.has_variables):
            return []
        effects = self.sensitivity.greatest
        found = _families.families_of(self.run, self.variables, self.solution_ids, effects)
        return Rows(found, lambda f: {"family": f.name, "designs": len(f.ids), **f.traits})

    def family_of(self, ids: IntArray) -> IntArray:
        """Each individual's place in ``families``, or -1."""
        places = np.full(len(self.run), -1)
        for place, family in enumerate(self.families):
            places[family.ids] = place
        return places[ids]

    @cached_property
    def limits(self) -> list[Limit]:
        """How near the best individual or the front is to each constraint, and to its bounds."""
        ids = self.solution_ids if self.has_front else self.solution_ids[:1]
        columns = self.variables if self.has_variables else {}
        return Rows(_limits.limits_of(self.run, columns, ids), vars)

    @cached_property
    def feasible_share(self) -> FloatArray:
        """The share of each population that meets every constraint."""
        return _limits.feasible_share(self.run)

    @cached_property
    def distributions(self) -> dict[str, Distribution]:
        """Each variable over the generations, with when it was fixed and where."""
        columns = self.variables.values() if self.has_variables else ()
        return _distributions.distributions_of(self.run, columns)
