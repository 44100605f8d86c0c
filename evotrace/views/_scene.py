"""Which individuals a view shows: all of them, or a fair sample of a very large run."""

from dataclasses import dataclass

import numpy as np

from evotrace.analysis import evenly
from evotrace.model import IntArray, Run, owners

HISTORIES = {
    "none": "none",
    "previous-grey": "previous in grey",
    "previous-small": "previous smaller",
    "previous-transparent": "previous transparent",
    "all-grey": "all earlier in grey",
    "all-transparent": "all earlier transparent",
}
_MOST_FRAMES = 5_000
_FEWEST_FRAMES = 200
# Survivors are drawn again in each generation, so a view has more dots than individuals.
_DOTS_PER_INDIVIDUAL = 3
# No seed that a user would pick: sharing the run's own random numbers would bias the sample.
_SEED = 0x9E3779B97F4A7C15


@dataclass(frozen=True)
class Scene:
    """The individuals on show, frame by frame.

    Attributes:
        ids: Everyone shown, in order.
        generations: The generation of each frame.
        members: The frames' populations end to end, and ``member_frames`` the frame of each.
        rejected: Those born in a frame's generation who did not join its population.
        trail: The best trajectory, at ``trail_generations``. The generations left out repeat
            their neighbours, unless the trail is not ``is_trail_whole``.
    """

    ids: IntArray
    generations: IntArray
    members: IntArray
    member_frames: IntArray
    rejected: IntArray
    trail: IntArray
    trail_generations: IntArray
    is_trail_whole: bool


def scene_of(run: Run, span: range, limit: int, kept: IntArray | None = None) -> Scene:
    """Choose about ``limit`` individuals at most from a span of generations, and its trajectory.

    Frames are evenly spaced. Each individual has one fixed lot, so a survivor that is shown
    stays shown for as long as it lives. Those in ``kept`` are shown whatever their lot.
    """
    sizes = np.diff(run.members_end, prepend=0)
    affordable = int(_DOTS_PER_INDIVIDUAL * limit / sizes[span.start : span.stop].mean())
    generations = evenly(np.array(span), min(_MOST_FRAMES, max(_FEWEST_FRAMES, affordable)))
    frames = owners(np.cumsum(sizes[generations]))
    members = run.members[spans(run.members_end, generations)]
    born = spans(run.born_end, generations)
    has_joined = np.zeros(len(run), bool)
    has_joined[members[run.born[members] == generations[frames]]] = True
    rejected = born[~has_joined[born]]

    moves = span.start + np.flatnonzero(np.diff(run.trajectory[span.start : span.stop]))
    turns = np.union1d(moves, moves + 1)
    trail_generations = np.union1d(evenly(turns, limit), generations)
    trail = run.trajectory[trail_generations]

    is_shown = np.zeros(len(run), bool)
    is_shown[members] = is_shown[rejected] = True
    share = min(limit / is_shown.sum(), _DOTS_PER_INDIVIDUAL * limit / len(members))
    if share < 1:
        is_shown &= np.random.default_rng(_SEED).random(len(run)) < share
    is_shown[trail if kept is None else np.append(trail, kept)] = True
    return Scene(
        ids=np.flatnonzero(is_shown),
        generations=generations,
        members=members[is_shown[members]],
        member_frames=frames[is_shown[members]],
        rejected=rejected[is_shown[rejected]],
        trail=trail,
        trail_generations=trail_generations,
        is_trail_whole=len(turns) <= limit,
    )


def spans(ends: IntArray, items: IntArray) -> IntArray:
    """Positions of the chosen items' entries in a table that is stored end to end."""
    sizes = ends[items] - np.where(items > 0, ends[items - 1], 0)
    offsets: IntArray = np.repeat(ends[items] - np.cumsum(sizes), sizes)
    return offsets + np.arange(len(offsets))


def links_to_parents(run: Run, children: IntArray) -> IntArray:
    """Rows of ``(child, parent)`` ids."""
    counts = np.diff(run.parents_end, prepend=0)[children]
    parents = run.parent_ids[spans(run.parents_end, children)]
    return np.column_stack([np.repeat(children, counts), parents])
