"""Each problem's landscape, as the runs of one group saw it (He, Yuen and Lou, 2018)."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from evotrace.analysis.comparison import Comparison
from evotrace.metrics.statistics import quantiles
from evotrace.model import Run

#: Few enough to learn from some dozen problems, and none depends on the unit of fitness.
FEATURES = {
    "variables": "number of variables",
    "shape.rank_fdc": "fitness-distance correlation",
    "shape.nn_rank_cor": "smoothness",
    "disp": "spread of the best points",
    "shape.misfit_full_raw": "misfit of a quadratic model",
    "shape.coupled_raw": "interaction between variables",
    "shape.axis_spread_raw": "unevenness of the variables' scales",
    "ela_distr.skewness": "skewness of fitness",
    "shape.ties": "share of tied fitness",
}
_RUNS_PER_PROBLEM = 2
_PART = "the landscape features"


def widest_sampler(problems: Mapping[str, Comparison]) -> str:
    """Of the groups that ran on the most problems, the one that explored the most.

    Features describe the sampler too, so one group must serve for all problems.
    """
    explored: dict[str, list[float]] = {}
    for problem in problems.values():
        for label, sample in problem.samples(problem.measure("exploration_index")).items():
            explored.setdefault(label, []).append(sample.quartiles[1])
    return max(explored, key=lambda g: (len(explored[g]), np.nansum(explored[g])))


def problem_features(
    problems: Mapping[str, Comparison], sampler: str
) -> dict[str, dict[str, float]]:
    """Each problem's features: the medians over a few of the sampler's runs, or NaN."""
    options = next(iter(problems.values())).options
    parts = {_PART: partial(_features_of, distance=options.distance, seed=options.seed)}
    jobs = [
        (name, problem.parts.job(k, parts))
        for name, problem in problems.items()
        for k in problem.groups.get(sampler, [])[:_RUNS_PER_PROBLEM]
    ]
    rows = {name: [[np.nan] * len(FEATURES)] for name in problems}
    results = options.workers.do([job for _, job in jobs], _PART)
    for (name, _), result in zip(jobs, results, strict=True):
        rows[name] += result.values()
    return {
        name: dict(zip(FEATURES, quantiles(own, [0.5])[0].tolist(), strict=True))
        for name, own in rows.items()
    }


def _features_of(run: Run, distance: str | None, seed: int) -> list[float]:
    from evotrace.analysis import analyze

    known = {**analyze(run, seed=seed, distance=distance).features}
    known["variables"] = run.space.n_variables or np.nan
    return [known[name] for name in FEATURES]
