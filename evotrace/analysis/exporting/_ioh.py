"""IOHprofiler's format: for each algorithm and function, an index and a file per dimension."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import chain, count

import numpy as np

from evotrace import __version__
from evotrace.analysis.comparison import (
    DIMENSION_TAGS,
    INSTANCE_TAGS,
    PROBLEM_TAGS,
    Axis,
    falls,
    require_same_objectives,
    tag_text,
)
from evotrace.errors import InputError
from evotrace.model import Array, FloatArray, IntArray, Run

# The format's readers take it for a version of ioh, and choose their parser by it.
_FORMAT_VERSION = "0.3.18"
_FIRST_OWN_NUMBER = 1001
# ioh's names of the BBOB functions, in the order of their numbers.
_BBOB = (
    "Sphere", "Ellipsoid", "Rastrigin", "BuecheRastrigin", "LinearSlope", "AttractiveSector",
    "StepEllipsoid", "Rosenbrock", "RosenbrockRotated", "EllipsoidRotated", "Discus", "BentCigar",
    "SharpRidge", "DifferentPowers", "RastriginRotated", "Weierstrass", "Schaffers10",
    "Schaffers1000", "GriewankRosenbrock", "Schwefel", "Gallagher101", "Gallagher21", "Katsuura",
    "LunacekBiRastrigin",
)  # fmt: skip


@dataclass(frozen=True)
class Log:
    """A run's first evaluation, its improvements and its last evaluation.

    Attributes:
        costs: Infinite where an individual is infeasible or has no fitness.
        positions: Their genomes, if they are wanted and are vectors.
    """

    run: Run
    function: str
    dimension: int
    evaluations: IntArray
    costs: FloatArray
    positions: Array | None

    @classmethod
    def of(cls, run: Run, tags: Sequence[str], with_genomes: bool) -> "Log":
        spent = Axis.EVALUATIONS.spent(run)
        costs = np.where((run.violation == 0) & ~np.isnan(run.score), run.score, np.inf)
        rows = np.union1d(falls(costs), [0, len(run) - 1])
        # A reader takes each line for a call, and each call number 1 for the start of a run.
        rows = rows[np.lexsort((costs[rows], spent[rows]))]
        rows = rows[np.unique(spent[rows], return_index=True)[1]]
        is_matrix, evaluations = run.genomes.is_matrix, spent[rows]
        costs = costs[rows]
        if evaluations[0] > 1:  # the first call was counted but not seen
            rows, evaluations, costs = np.r_[0, rows], np.r_[1, evaluations], np.r_[np.inf, costs]
        positions = run.genomes.matrix(rows) if with_genomes and is_matrix else None
        size = int(np.prod(run.genomes.shape[1:])) if is_matrix else run.space.n_variables
        names = [tag for tag in run.tags if tag in tags or tag.lower() in PROBLEM_TAGS]
        parts = (tag_text(run, tag) for tag in sorted(names) if tag.lower() not in DIMENSION_TAGS)
        dimension = size or _number(run, DIMENSION_TAGS) or 1
        function = " ".join(filter(None, parts)) or "problem"
        return cls(copy(run), function, dimension, evaluations, costs, positions)


def check(runs: Sequence[Run]) -> None:
    """Refuse runs that the format cannot hold."""
    if any(run.objectives.is_pareto for run in runs):
        raise InputError("IOHprofiler's format holds one objective, and these runs have several.")


def notes(logs: Iterable[Log]) -> list[str]:
    """What the values in the files are."""
    if any(map(_are_errors, _by_function(logs).values())):
        return ["Where a minimum is known, raw_y is the distance from it, as ioh writes for BBOB."]
    return []


def files(groups: Mapping[str, Sequence[Log]], folders: Mapping[str, str]) -> dict[str, list[str]]:
    """The lines of each file, by its path. Each group is an algorithm with a folder of its own."""
    functions = _by_function(chain.from_iterable(groups.values()))
    numbers, texts = _function_numbers(functions), {}
    for logs in functions.values():
        require_same_objectives([log.run for log in logs])
    for label, own in groups.items():
        for function, logs in _by_function(own).items():
            number, as_errors = numbers[function], _are_errors(functions[function])
            stem = f"f{number}_{re.sub(r'[^A-Za-z0-9]+', '', function)[:60]}"
            with_positions = all(log.positions is not None for log in logs)
            scenarios = []
            for dimension in sorted({log.dimension for log in logs}):
                path = f"data_{stem}/IOHprofiler_f{number}_DIM{dimension}.dat"
                runs = [
                    _run(log, as_errors, with_positions)
                    for log in logs
                    if log.dimension == dimension
                ]
                texts[f"{folders[label]}/{path}"] = [lines for lines, _ in runs]
                scenarios.append(
                    {"dimension": dimension, "path": path, "runs": [r for _, r in runs]}
                )
            example = logs[0].run
            name = tag_text(example, "algorithm") if label == "all runs" else label
            # No experiment_attributes: IOHinspector evaluates their text as Python.
            index = {
                "version": _FORMAT_VERSION,
                "suite": tag_text(example, "suite") or "unknown_suite",
                "function_id": number,
                "function_name": function,
                "maximization": example.objectives.maximize[0],
                "algorithm": {"name": name or label, "info": f"evotrace {__version__}"},
                "attributes": ["evaluations", "raw_y"],
                "scenarios": scenarios,
            }
            texts[f"{folders[label]}/IOHprofiler_{stem}.json"] = [json.dumps(index, indent=1), "\n"]
    return texts


def _run(log: Log, as_errors: bool, with_positions: bool) -> tuple[str, dict[str, object]]:
    """A run's lines, and its entry in the index."""
    objectives = log.run.objectives
    values = -log.costs if objectives.maximize[0] else log.costs
    if as_errors and objectives.optimum:
        values = values - objectives.optimum[0]
    points = (log.positions * 1).tolist() if log.positions is not None else [[]] * len(values)
    head = ["evaluations", "raw_y", *(f"x{k}" for k in range(len(points[0]) * with_positions))]
    rows = zip(log.evaluations.tolist(), (values + 0.0).tolist(), points, strict=True)
    lines = [head, *([spent, y, *x[: len(head) - 2]] for spent, y, x in rows)]
    best = int(log.costs.argmin())
    # JSON has no infinity.
    y = float(np.clip(values[best], -sys.float_info.max, sys.float_info.max))
    instance = _number(log.run, INSTANCE_TAGS)
    return "".join(" ".join(map(str, line)) + "\n" for line in lines), {
        "instance": 1 if instance is None else instance,
        "evals": log.run.n_evaluations,
        "best": {
            "evals": int(log.evaluations[best]),
            "y": y,
            "x": np.nan_to_num(points[best]).tolist(),
        },
    }


def _by_function(logs: Iterable[Log]) -> dict[str, list[Log]]:
    functions: dict[str, list[Log]] = {}
    for log in logs:
        functions.setdefault(log.function, []).append(log)
    return functions


def _are_errors(logs: Sequence[Log]) -> bool:
    return all(log.run.objectives.optimum and not log.run.objectives.maximize[0] for log in logs)


def _function_numbers(functions: Mapping[str, Sequence[Log]]) -> dict[str, int]:
    """A function's own number where its tags or name give one, since readers merge by it."""
    numbers: dict[str, int] = {}
    tags = [tag for tag in PROBLEM_TAGS if tag not in DIMENSION_TAGS]
    for name, logs in functions.items():
        number = _BBOB.index(name) + 1 if name in _BBOB else _number(logs[0].run, tags)
        if number is None or number in numbers.values():
            number = next(k for k in count(_FIRST_OWN_NUMBER) if k not in numbers.values())
        numbers[name] = number
    return numbers


def _number(run: Run, tags: Sequence[str]) -> int | None:
    """The first of these tags that reads like ``12`` or ``f12``, and fits the readers' 16 bits."""
    texts = (tag_text(run, tag) or "" for tag in run.tags if tag.lower() in tags)
    numbers = (int(m[1]) for text in texts if (m := re.fullmatch(r"[fF]?([0-9]{1,5})", text)))
    return next((number for number in numbers if number < 2**16), None)
