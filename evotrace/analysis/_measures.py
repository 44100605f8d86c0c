"""A run's measures in its own space, each computed on first use."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from evotrace import metrics
from evotrace.analysis.findings import Diagnosis
from evotrace.model import BoolArray, FloatArray, IntArray, Run


class Measures:
    """The part of an ``Analysis`` that needs no map.

    Arrays have one value per individual or per generation, and NaN where ``notes`` says why.

    Attributes:
        run: The run, with every individual in a generation (see ``Run.completed``).
        seed: Seeds every sample and every map.
        distance: The name or function that was asked for, if any.
        threshold: The exploration threshold that was asked for, if any.
        exact: Whether every birth's novelty is measured, on all its genes, however large the run.
        search: The closest earlier points that ``novelty`` found, once it has been measured.
    """

    def __init__(
        self,
        run: Run,
        seed: int,
        distance: "metrics.Distance | None",
        threshold: float | None,
        exact: bool,
    ) -> None:
        self.run = run.completed()
        self.seed, self.distance, self.threshold, self.exact = seed, distance, threshold, exact
        self.search: metrics.Search | None = None

    @cached_property
    def diagnosis(self) -> Diagnosis:
        """The findings, with what could not be checked and whether the fitness is noisy."""
        return Diagnosis(self.run)

    @cached_property
    def points(self) -> "metrics.Points":
        """The distinct genomes, and the distance between them."""
        return metrics.points_of(self.run, self.distance, exact=self.exact)

    @cached_property
    def novelty_sample(self) -> IntArray | None:
        """Ids of the births whose novelty is measured; None when all are."""
        return None if self.exact else metrics.novelty_sample(self.points, self.run.born, self.seed)

    @cached_property
    def novelty(self) -> FloatArray:
        """``(n,)`` the distance to the closest individual of any earlier generation."""
        values, self.search = metrics.search_novelty(
            self.points, self.run.born, self.novelty_sample
        )
        return values

    @cached_property
    def novelty_threshold(self) -> float:
        """The novelty above which a birth counts as exploration: the user's, or the median."""
        if self.threshold is not None:
            return self.threshold
        return metrics.novelty_threshold(self.novelty, self.run.born)

    @cached_property
    def median_novelty(self) -> FloatArray:
        """The median novelty of each generation's births."""
        return metrics.median_novelty(
            self.novelty,
            self.run.born,
            n_generations=self.run.n_generations,
            discrete=self.points.metric.discrete,
        )

    @cached_property
    def exploration_rate(self) -> FloatArray:
        """The share of each generation's births whose novelty is above the threshold."""
        return metrics.exploration_rate(
            self.novelty,
            self.run.born,
            n_generations=self.run.n_generations,
            threshold=self.novelty_threshold,
        )

    @cached_property
    def exploration_rate_interval(self) -> FloatArray | None:
        """``(generations, 2)`` 95% interval of a sampled rate; None when it is exact."""
        if self.novelty_sample is None:
            return None
        return metrics.rate_interval(self.exploration_rate, self.novelty, self.run.born)

    @cached_property
    def repeat_rate(self) -> FloatArray:
        """The share of each generation's births whose genome had been seen before."""
        births = np.diff(self.run.born_end, prepend=0)
        repeats = np.bincount(self.run.born[~self._is_new], minlength=len(births))
        return repeats / np.where(births > 0, births, np.nan)

    @cached_property
    def exploration_index(self) -> FloatArray:
        """How far each generation's new genomes went: 1 is random search, 0 is no new genome.

        It is their median novelty over random search's. ``repeat_rate`` counts the others.
        """
        return self._as_index(metrics.median_novelty)[:, 0]

    @cached_property
    def exploration_index_interval(self) -> FloatArray | None:
        """``(generations, 2)`` 95% interval of a sampled index; None when it is exact."""
        return None if self.novelty_sample is None else self._as_index(metrics.median_interval)

    @property
    def diversity(self) -> FloatArray:
        """The mean distance between two members of each population."""
        return self._spread.diversity

    @property
    def intrinsic_dimension(self) -> FloatArray:
        """The number of directions that each population spreads over (participation ratio)."""
        return self._spread.dimension

    @cached_property
    def best_fitness(self) -> FloatArray:
        """The fitness of each population's best member; its score in a Pareto run."""
        return self._fitness[self.run.trajectory]

    @cached_property
    def median_fitness(self) -> FloatArray:
        """The median fitness (or score) of each population, leaving out NaN."""
        values, ends = self._fitness[self.run.members], self.run.members_end
        sizes = np.diff(ends, prepend=0)
        medians = np.empty(len(sizes))
        for size in np.unique(sizes):
            rows = np.sort(sliding_window_view(values, size)[ends[sizes == size] - size], axis=1)
            last = np.maximum(np.count_nonzero(~np.isnan(rows), axis=1) - 1, 0)
            low, high = (rows[np.arange(len(rows)), (last + k) // 2] for k in (0, 1))
            with np.errstate(invalid="ignore"):
                medians[sizes == size] = low / 2 + high / 2
        return medians

    @cached_property
    def pareto_rank(self) -> IntArray:
        """``(n,)`` each individual's non-dominated front within the whole run, from 0."""
        return metrics.pareto_rank(self.run.costs, self.run.violation)

    @cached_property
    def front(self) -> IntArray:
        """Ids of the run's feasible, non-dominated individuals, without exact repeats."""
        ids = metrics.pareto_front(self.run.costs, self.run.violation)
        keys = np.column_stack([self.run.first_seen[ids], self.run.costs[ids]])
        return ids[np.sort(np.unique(keys, axis=0, return_index=True)[1])]

    @property
    def hypervolume(self) -> FloatArray:
        """The volume that each population dominates; NaN with one objective."""
        return self._hypervolume.values

    @property
    def hypervolume_reference(self) -> FloatArray:
        """The point that bounds the hypervolume, in the user's sign."""
        return self.run.objectives.costs(self._hypervolume.reference)

    @cached_property
    def notes(self) -> dict[str, str]:
        """For each measure that needs it, why it is missing or how it was approximated."""
        run, spread = self.run, self._spread
        spread_notes = []
        if np.isnan(spread.diversity).any():
            spread_notes.append("A population of one has no spread to measure.")
        if spread.sample_size:
            spread_notes.append(f"Measured on {spread.sample_size:,} members of each population.")
        rate_notes = self._novelty_notes()
        if (np.diff(run.born_end) == 0).any():
            rate_notes.append("A generation with no births has no rate.")
        best_notes = []
        if self.diagnosis.is_noisy:
            best_notes.append("The fitness is noisy, so each best value is partly luck.")
        if run.objectives.lexicographic:
            best_notes.append("It is the first objective. The others only break its ties.")
        elif run.objectives.count > 1:
            best_notes.append(
                "The best is the feasible individual with the lowest score: the mean of its "
                "objectives, each scaled from 0 (best) to 1 (worst) over the run's front."
            )
        sentences = {
            "generations": self._generation_notes(),
            "distance": self.points.genes.notes,
            "novelty": self._novelty_notes(),
            "exploration_rate": rate_notes,
            "exploration_index": self._reference.notes + self._novelty_notes(),
            "diversity": spread_notes,
            "intrinsic_dimension": spread_notes,
            "best_fitness": best_notes,
            "hypervolume": [self._hypervolume.note] if self._hypervolume.note else [],
        }
        return {name: " ".join(dict.fromkeys(text)) for name, text in sentences.items() if text}

    @cached_property
    def _is_new(self) -> BoolArray:
        return np.asarray(self.run.first_seen == np.arange(len(self.run)))

    def _as_index(self, statistic: Callable[..., FloatArray]) -> FloatArray:
        count = self.run.n_generations
        # Another genome can be at distance 0 too, as a reversed tour is.
        moved = self._is_new & (self.novelty != 0)
        born, discrete = self.run.born[moved], self.points.metric.discrete
        medians = statistic(self.novelty[moved], born, n_generations=count, discrete=discrete)
        has_moved = np.bincount(born, minlength=count)[:, None] > 0
        medians = np.where(has_moved, medians.reshape(count, -1), 0)
        return metrics.exploration_index(medians, self._reference.novelty[:, None])

    def _generation_notes(self) -> list[str]:
        run = self.run
        if not run.n_recorded_generations:
            return [f"None were recorded, so the run is cut into batches of {run.born_end[0]:,}."]
        if run.n_generations > run.n_recorded_generations:
            return ["The last one is unfinished: it holds the population before it and its births."]
        return []

    def _novelty_notes(self) -> list[str]:
        if self.run.born[0] == self.run.born[-1]:
            return ["Nothing was born after the first generation, so nothing has a past to leave."]
        if self.novelty_sample is None:
            return []
        per_generation = np.bincount(self.run.born[self.novelty_sample])
        return [
            f"Novelty is measured on a random sample of {len(self.novelty_sample):,} births (up to "
            f"{per_generation.max():,} in each of {np.count_nonzero(per_generation):,} "
            "generations), each against the whole history. For all births, pass exact=True "
            "or --exact."
        ]

    @cached_property
    def _fitness(self) -> FloatArray:
        return self.run.score if self.run.objectives.is_pareto else self.run.fitness[:, 0]

    @cached_property
    def _reference(self) -> "metrics.Reference":
        return metrics.random_search_novelty(self.points, np.append(0, self.run.born_end[:-1]))

    @cached_property
    def _spread(self) -> "metrics.Spread":
        run = self.run
        return metrics.population_spread(self.points, run.members, run.members_end, self.seed)

    @cached_property
    def _hypervolume(self) -> "metrics.Hypervolume":
        run = self.run
        return metrics.hypervolume(run.costs, run.violation, run.members, run.members_end)
