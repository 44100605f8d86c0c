"""Input for the scripts of search trajectory networks."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise

from evotrace.analysis.comparison import (
    Trajectory,
    Walks,
    cell_of,
    describe_cell,
    require_same_objectives,
    share_a_space,
)
from evotrace.errors import InputError
from evotrace.model import IntArray, Run


def check(runs: Sequence[Run]) -> None:
    """Refuse runs that the format cannot hold."""
    require_same_objectives(runs)
    if runs[0].objectives.count > 1:
        raise InputError("The STN format holds one fitness value, and these runs have several.")


def texts(
    groups: Mapping[str, Sequence[Trajectory]],
    example: Run,
    cell_size: float | None,
    separator: str,
    as_edges: bool,
) -> tuple[dict[str, Iterator[str]], str]:
    """Each group's text, and what a location is."""
    everything = list(chain.from_iterable(groups.values()))
    if not share_a_space([trajectory.space for trajectory in everything]):
        raise InputError(
            "These runs have different kinds or sizes of genome, so they form no network. "
            "Select the runs of one problem by a tag (--where, or where= in Python)."
        )
    cell = cell_of(everything, cell_size)
    # The scripts can merge files only if a location has one fitness in all of them.
    walks = Walks.of(everything, cell)
    values = (example.objectives.costs(walks.costs)[:, 0] + 0.0).tolist()
    nodes = [f"{v!r}{separator}{name}" for v, name in zip(values, walks.signatures, strict=True)]
    paths = iter(walks.paths)
    return {
        label: _lines(nodes, [next(paths) for _ in group], separator, as_edges)
        for label, group in groups.items()
    }, describe_cell(cell)


def _lines(
    nodes: list[str], paths: list[IntArray], separator: str, as_edges: bool
) -> Iterator[str]:
    head = "Run Fitness1 Solution1 Fitness2 Solution2" if as_edges else "Run Fitness Solution"
    yield head.replace(" ", separator) + "\n"
    for number, path in enumerate(paths, start=1):
        steps = [nodes[node] for node in path.tolist()]
        if as_edges:  # a run of one generation becomes one move that goes nowhere
            steps = list(map(separator.join, pairwise(steps if len(steps) > 1 else steps * 2)))
        yield "".join(f"{number}{separator}{step}\n" for step in steps)
