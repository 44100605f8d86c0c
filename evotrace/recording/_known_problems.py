"""Benchmark problems that describe themselves."""

from typing import Any

import numpy as np

from evotrace.model import Problem


def known_problem(objective: Any) -> tuple[Problem, dict[str, Any]]:
    """What an objective says of itself, and the tags that name it. Only ioh's problems do."""
    objective = getattr(objective, "__wrapped__", objective)
    if not any(kind.__module__.startswith("ioh.") for kind in type(objective).__mro__):
        return Problem(), {}
    meta, optimum = objective.meta_data, objective.optimum.y
    problem = Problem(
        bounds=(objective.bounds.lb, objective.bounds.ub),
        maximize=meta.optimization_type.name == "MAX",
        optimum=optimum if np.isfinite(optimum) else None,
    )
    return problem, {"problem": meta.name, "dimension": meta.n_variables, "instance": meta.instance}
