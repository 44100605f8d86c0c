"""The analysis of one run: its measures, joined with its maps, features and findings."""

import math
import os
from functools import cached_property
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evotrace import metrics
from evotrace._markup import Rows
from evotrace.analysis import _summary
from evotrace.analysis.solutions import Descent, SolutionMeasures, descent_of
from evotrace.embedding import METHODS
from evotrace.errors import InputError
from evotrace.model import FloatArray, Run

if TYPE_CHECKING:
    from evotrace.analysis._ancestry import Ancestry
    from evotrace.analysis._maps import Map
    from evotrace.analysis._operators import Accounts
    from evotrace.analysis.findings import Finding
    from evotrace.features import Features


def analyze(
    run: Run | str | os.PathLike[str],
    method: str = "guided",
    seed: int = 0,
    *,
    distance: "metrics.Distance | None" = None,
    threshold: float | None = None,
    generations: range | slice | tuple[int, int] | None = None,
    exact: bool = False,
) -> "Analysis":
    """Analyse a run. Nothing is computed until it is asked for.

    Args:
        run: A run, or the path of a store, whose newest run is taken.
        method: The map: ``"guided"``, ``"mds"``, ``"pca"``, ``"tsne"`` or ``"umap"``.
        seed: Seeds the map and every sample.
        distance: A distance's name, or a function of two genomes. The default fits the genomes.
        threshold: The novelty above which a birth counts as exploration. The default is the
            run's median.
        generations: Map only these, given as ``range(start, stop)``. The other measures always
            cover the whole run.
        exact: Measure every birth's novelty on all its genes, even in a run that is large enough
            to be sampled or projected.
    """
    if isinstance(run, str | os.PathLike):
        from evotrace.store import open_run

        run = open_run(run)
    if not isinstance(run, Run):
        raise InputError(
            f"analyze takes one run or the path of a store; got {type(run).__name__}. "
            "For several runs, use compare."
        )
    if not len(run):
        raise InputError(f"Run {run.number} of {run.path} holds no evaluations to analyse.")
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**32:
        raise InputError(f"seed must be an integer from 0 to 2**32 - 1; got {seed!r:.80}.")
    if threshold is not None and not (isinstance(threshold, Real) and 0 <= threshold < math.inf):
        raise InputError(f"threshold must be a distance of at least 0; got {threshold!r:.80}.")
    _check_method(method)
    if distance is not None:
        metrics.check_distance(distance)
    threshold = None if threshold is None else float(threshold)
    return Analysis(run, method, int(seed), distance, threshold, generations, exact)


class Analysis(SolutionMeasures):
    """What a run did. Made by ``analyze``; each attribute is computed on first use and kept.

    Attributes:
        method: The method of ``map``.
        generations: The generations that ``map`` covers.
    """

    def __init__(
        self,
        run: Run,
        method: str,
        seed: int,
        distance: "metrics.Distance | None",
        threshold: float | None,
        generations: range | slice | tuple[int, int] | None,
        exact: bool,
    ) -> None:
        super().__init__(run, seed, distance, threshold, exact)
        self.method = method
        self.generations = self._as_range(generations)
        self._maps: dict[tuple[str, range], Map] = {}

    def __repr__(self) -> str:
        return f"<Analysis of {repr(self.run)[1:-1]}>"

    def _repr_html_(self) -> str:
        from evotrace import report

        return report.notebook_view(self)

    @property
    def map(self) -> "Map":
        """The run in two dimensions, with its distortion."""
        return self.map_of(self.method, self.generations)

    def map_of(
        self, method: str | None = None, generations: range | slice | tuple[int, int] | None = None
    ) -> "Map":
        """The map by another method, or of some generations alone. The default is all of them."""
        from evotrace.analysis._maps import build_map

        key = _check_method(method or self.method), self._as_range(generations)
        if key not in self._maps:
            self._maps[key] = build_map(self, *key)
        return self._maps[key]

    @property
    def maps(self) -> "list[Map]":
        """The maps that have been computed, starting with ``map``."""
        main = self.map
        return [main, *(other for other in self._maps.values() if other is not main)]

    @cached_property
    def late_map(self) -> "Map | None":
        """The map of the late generations, if they are a mere dot on the whole run's."""
        from evotrace.analysis._maps import late_generations

        late = late_generations(self)
        return None if late is None else self.map_of(self.method, late)

    @property
    def coordinates(self) -> FloatArray:
        """``(n, 2)`` each individual's place on the map."""
        return self.map.coordinates

    @property
    def map_exploration_rate(self) -> FloatArray:
        """The exploration rate as it appears on the map."""
        return self.map.exploration_rate

    @cached_property
    def features(self) -> "Features":
        """Landscape features, by name."""
        from evotrace.analysis._features import run_features

        return run_features(self)

    @cached_property
    def findings(self) -> "list[Finding]":
        """What went wrong or is worth knowing, each with evidence and advice."""
        return Rows(
            self.diagnosis.findings,
            lambda f: {
                "finding": f.title,
                "from": f.generation,
                "what": f.message,
                "try": f.advice,
            },
        )

    @cached_property
    def verdict(self) -> str:
        """The run in a few sentences."""
        return self.diagnosis.verdict

    @cached_property
    def operators(self) -> "Accounts":
        """What each operator contributed."""
        from evotrace.analysis._operators import account

        return account(self)

    @cached_property
    def ancestry(self) -> "Ancestry":
        """Where the best individual and the last population came from."""
        from evotrace.analysis._ancestry import ancestry

        return ancestry(self)

    @cached_property
    def descent(self) -> Descent:
        """How the winner came to be: each step's operator, gain and change of the genome."""
        columns = {name: self.variables[name] for name in self.sensitivity.ranked}
        return descent_of(self.run, columns, self.ancestry.line)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the per-individual arrays, as strict JSON values (None for NaN)."""
        return _summary.as_dict(self)

    def save(self, directory: str | os.PathLike[str]) -> Path:
        """Write report.html, analysis.json and figures/, and return the report's path."""
        from evotrace import report

        return report.save(self, directory)

    def _as_range(self, generations: range | slice | tuple[int, int] | None) -> range:
        whole = range(self.run.n_generations)
        try:
            if isinstance(generations, range | slice):
                chosen = whole[generations.start : generations.stop : generations.step]
            else:
                start, stop = (None, None) if generations is None else generations
                chosen = whole[start:stop]
        except (TypeError, ValueError):
            chosen = range(0)
        if not chosen or chosen.step != 1:
            raise InputError(
                f"generations must be a range(start, stop) that holds some of the run's "
                f"generations, 0 to {whole[-1]}; got {generations!r:.80}."
            )
        return chosen


def _check_method(method: str) -> str:
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}; got {method!r:.80}.")
    return method
