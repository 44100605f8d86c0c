"""Which runs are of one problem, as far as their traces can tell."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from evotrace.analysis.comparison._groups import count_groups, labelled_positions
from evotrace.analysis.comparison._runs import listed, name_of, tag_text
from evotrace.errors import InputError
from evotrace.model import Run, Space

PROBLEM_TAGS = (
    "suite", "problem", "problem_name", "function", "function_name", "func", "benchmark",
    "dataset", "problem_id", "function_id", "fid", "dimension", "dim", "dims", "n_var", "n_obj",
)  # fmt: skip
DIMENSION_TAGS = ("dimension", "dim", "dims", "n_var")
INSTANCE_TAGS = ("instance", "instance_id", "iid", "fold")


def usual_tags(runs: Sequence[Run], usual: Sequence[str], taken: Collection[str]) -> list[str]:
    """The tags with a usual name that tell these runs apart, in any spelling of upper case."""
    present = {name for run in runs for name in run.tags if name.lower() in usual} - set(taken)
    chosen: list[str] = []
    for name in sorted(present, key=lambda name: (usual.index(name.lower()), name)):
        # A tag that only some adapters give does not by itself make another problem.
        tagged = [run for run in runs if run.tags.get(name) is not None]
        if count_groups(tagged, [name]) > 1 and (
            count_groups(runs, [*chosen, name]) > count_groups(runs, chosen)
        ):
            chosen.append(name)
    return chosen


def split_by_problem(
    runs: Sequence[Run], groups: Sequence[str], across: Sequence[str]
) -> dict[str, list[int]]:
    """Each problem's name and the positions of its runs. ``groups`` has each run's group."""
    problems = labelled_positions(runs, across) if across else {"": list(range(len(runs)))}
    for aspect in _ASPECTS:
        refined = {}
        for name, members in problems.items():
            parts: dict[str | None, list[int]] = {}
            for k in members:
                parts.setdefault(aspect(runs[k]) if len(runs[k]) else "", []).append(k)
            if _are_problems([[groups[k] for k in ks] for value, ks in parts.items() if value]):
                for value, ks in parts.items():
                    refined[", ".join(filter(None, [name, value or "others"]))] = ks
            else:
                refined[name] = members
        problems = refined
    return problems


def _are_problems(parts: list[list[str]]) -> bool:
    """A difference that goes with the group, such as its encoding, is not one of problem."""
    seen_in = Counter(group for part in parts for group in set(part))
    shared = [[group for group in part if seen_in[group] > 1] for part in parts]
    return len(parts) > 1 and all(len(part) > 1 for part in shared)


def _aims(run: Run) -> str:
    aims = "/".join("max" if up else "min" for up in run.objectives.maximize)
    return aims + " in order" * run.objectives.lexicographic


def _size(run: Run) -> str | None:
    return f"{np.prod(run.genomes.shape[1:])} variables" if run.genomes.is_matrix else None


def _constraints(run: Run) -> str:
    return f"{len(run.objectives.constraint_names)} constraints"


def _bounds(run: Run) -> str | None:
    if (bounds := run.problem.bounds) is None:
        return None
    # Frameworks round the same bounds differently.
    lower, upper = (
        "/".join(f"{value:.5g}" for value in (side if side.min() < side.max() else side[:1]))
        for side in bounds
    )
    return f"bounds {lower} to {upper}"


_ASPECTS: tuple[Callable[[Run], str | None], ...] = (_aims, _size, _constraints, _bounds)


def require_same_objectives(runs: Sequence[Run]) -> None:
    """Refuse runs whose results have no common scale."""
    examples = {_aims(run): run for run in reversed(runs) if len(run)}
    if len(examples) > 1:
        aims = [f"{name_of(run)} has {aims}" for aims, run in examples.items()]
        raise InputError(
            f"These runs are of different problems, since their objectives differ: {listed(aims)}. "
            "Name the tag that tells the problems apart (--across, or across= in Python), or "
            "select one problem (--where, or where=)."
        )


@dataclass(frozen=True)
class Start:
    """What a run's genomes show of its problem."""

    space: Space
    genome: str
    fitness: tuple[float, ...]

    @classmethod
    def of(cls, run: Run) -> "Start":
        first = run.genomes[0]
        text = repr(first.tolist() if isinstance(first, np.ndarray) else first)
        return cls(run.space, text, tuple(run.fitness[0].tolist()))

    @property
    def genomes(self) -> str:
        size = self.space.n_variables
        # A run on a grid, or one that never moved, has whole numbers by chance.
        kind = "vectors" if self.space.kind in ("real", "integer", "bit") else self.space.kind
        return kind + (f" of length {size}" if size else "")


def differences_of_problem(
    runs: Sequence[Run], instances: Sequence[int], starts: dict[int, Start]
) -> list[str]:
    """Each sign that runs which are compared as of one problem are of several."""
    signs = []
    for name in usual_tags(runs, PROBLEM_TAGS + INSTANCE_TAGS * (len(set(instances)) == 1), ()):
        values = dict.fromkeys(filter(None, (tag_text(run, name) for run in runs)))
        signs.append(f"the tag {name} is {listed(values)}")
    if len(kinds := dict.fromkeys(start.genomes for start in starts.values())) > 1:
        signs.append(f"the genomes are {listed(kinds)}")
    elif len(set(map(_bounds, runs)) - {None}) > 1:
        signs.append("the bounds differ")
    if len(counts := dict.fromkeys(len(run.objectives.constraint_names) for run in runs)) > 1:
        signs.append(f"there are {listed(counts)} constraints")
    # Runs with one seed often begin with one genome, which is a free test of the objective.
    fitness = {(instances[k], start.genome): start.fitness for k, start in starts.items()}
    ours = [start.fitness for start in starts.values()]
    theirs = [fitness[instances[k], start.genome] for k, start in starts.items()]
    with np.errstate(over="ignore"):
        is_same = np.allclose(ours, theirs, rtol=1e-6, atol=0, equal_nan=True)
    if not is_same and not any(run.objectives.noisy for run in runs):
        signs.append("one genome has different fitness in two runs, which noise would also cause")
    return signs
