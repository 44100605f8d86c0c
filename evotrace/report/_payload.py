"""The run as the viewer's script reads it. ``assets/data.js`` is the other half."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from evotrace import views
from evotrace._text import visible
from evotrace.analysis import evenly
from evotrace.metrics import lineage
from evotrace.model import Array, IntArray, Parentage, Run
from evotrace.report._details import described, details
from evotrace.report._packing import pack, single_if_safe, size_of
from evotrace.views import Scene

if TYPE_CHECKING:
    from evotrace.analysis import Analysis, Map

_MOST_SHOWN = 100_000
_MOST_SOLUTIONS = 5_000
_MOST_EXTRA_COLOURS, _MOST_VARIABLE_COLOURS = 12, 6
# What everyone's place, fitness and family may take of the page. The rest is for the genomes.
_SCENE_SHARE = 0.92
# Everyone's parents go in if they take no more than this, so that any ancestors can be counted.
_PEDIGREE_SHARE, _BYTES_PER_PARENT = 0.25, 3


def colour_names(analysis: "Analysis") -> tuple[list[str], int]:
    """The colourings that the page offers, and how many more the figures have."""
    names = list(views.colourings(analysis))
    variables = list(analysis.variables) if analysis.has_variables else []
    end = len(names) - len(variables)
    start = end - len(views.extra_columns(analysis.run))
    named = dict(zip(variables, names[end:], strict=True))
    offered = names[: min(end, start + _MOST_EXTRA_COLOURS)]
    offered += [named[name] for name in analysis.sensitivity.ranked[:_MOST_VARIABLE_COLOURS]]
    return offered, len(names) - len(offered)


def shown_solutions(analysis: "Analysis") -> IntArray:
    """The solutions, evenly thinned if a front is very large."""
    return evenly(analysis.solution_ids, _MOST_SOLUTIONS)


def choose_scene(analysis: "Analysis", n_maps: int, budget: int, linked: IntArray) -> Scene:
    """As many individuals as the budget has room for, with the solutions and those ``linked``."""
    run = analysis.run
    n_parents = len(run.parent_ids) / len(run)
    bytes_each = 13 + 10 * run.objectives.count + 9 * n_maps + 3 * n_parents
    bytes_each += len(colour_names(analysis)[0]) + 5 * bool(run.violation.any())
    limit = min(_MOST_SHOWN, int(_SCENE_SHARE * budget / bytes_each))
    if limit < len(run):
        room = _SCENE_SHARE * budget - _pedigree_bytes(run, budget)
        limit = min(limit, int(room / (bytes_each + 3 * n_parents)))
    kept = np.concatenate([shown_solutions(analysis), linked, [run.best()]])
    return views.scene_of(run, range(run.n_generations), limit, kept)


def payload(
    analysis: "Analysis", scene: Scene, maps: Sequence["Map"], linked: IntArray, budget: int
) -> dict[str, Any]:
    """Everything that the viewer draws, in ``budget`` bytes. A row is a place in ``scene.ids``."""
    run, ids = analysis.run, scene.ids
    row_of = np.full(len(run), -1)
    row_of[ids] = np.arange(len(ids))
    solutions = shown_solutions(analysis)
    arrays = _individuals(analysis, ids) | _frames(run, scene, row_of)
    arrays["solutions"] = row_of[solutions]
    counts = {}
    if len(ids) < len(run) and len(run.parent_ids):
        arrays["standIns"] = _shown_ancestors(run, row_of)[arrays["parents"]]
        if _pedigree_bytes(run, budget):
            arrays |= {"pedigree": run.parent_ids, "pedigreeEnd": run.parents_end}
        else:
            for best in {run.best(), run.best(-1)}:
                counts[best] = len(lineage.ancestors(run.parent_ids, run.parents_end, [best])) - 1

    offered, colourings = views.colourings(analysis, ids), []
    for k, name in enumerate(colour_names(analysis)[0]):
        colouring = offered[name]()
        arrays[f"levels {k}"] = colouring.levels
        arrays[f"palettes {k}"] = np.array([colouring.palette, colouring.dark_palette])
        key = {"label": colouring.label, "ticks": colouring.ticks, "keys": colouring.keys}
        colourings.append({"name": visible(name), **key})
    shown_maps = []
    for k, chart in enumerate(maps):
        arrays[f"map {k}"], view = _map_view(run, chart, ids)
        shown_maps.append(view)

    packed, fields = pack(arrays), views.fields_of(analysis)
    shuffle = np.random.default_rng(0).permutation
    last = scene.members[scene.member_frames == len(scene.generations) - 1]
    queue = np.concatenate(
        [
            [run.best()],
            linked,
            shuffle(solutions),
            shuffle(last),
            shuffle(scene.trail),
            shuffle(ids),
        ]
    )
    queue = queue[np.sort(np.unique(queue, return_index=True)[1])]
    room = max(budget - size_of(packed) - len(queue) // 4 - 200 * len(fields), budget // 50)
    detailed, values = details(analysis, fields, queue, room)
    return {
        "arrays": packed | values | pack({"isDetailed": np.isin(ids, detailed)}),
        "total": len(run),
        "totalSolutions": len(analysis.solution_ids),
        "ancestorCounts": counts,
        "fields": [described(field) for field in fields],
        "genome": {
            "kind": run.space.kind,
            "size": run.space.n_variables if run.genomes.is_matrix else None,
            "isNamed": bool(run.space.variables) or not run.genomes.is_matrix,
        },
        "maps": shown_maps,
        "colourings": colourings,
        "ramp": [views.RAMP[0], views.RAMP[-1]],
        "objectiveLabels": [
            visible(views.objective_label(run, k)) for k in range(run.objectives.count)
        ],
        "operatorNames": [views.operator_label(chain) for chain in run.operator_chains],
        "parentageNames": [kind.name.lower() for kind in sorted(Parentage)],
    }


def _pedigree_bytes(run: Run, budget: int) -> int:
    """What everyone's parents would take, or 0 if that is too much."""
    size = _BYTES_PER_PARENT * len(run.parent_ids)
    return size if size <= _PEDIGREE_SHARE * budget else 0


def _individuals(analysis: "Analysis", ids: IntArray) -> dict[str, Array]:
    run = analysis.run
    arrays = {
        "ids": ids,
        "born": run.born[ids],
        "fitness": run.fitness[ids].T,
        "novelty": single_if_safe(analysis.novelty[ids]),
        "operators": run.operator_codes[ids],
        "parentage": run.parentage[ids].astype(np.uint8),
        "parents": run.parent_ids[views.spans(run.parents_end, ids)],
        "parentsEnd": np.cumsum(np.diff(run.parents_end, prepend=0)[ids]),
    }
    return arrays | (
        {"violation": single_if_safe(run.violation[ids])} if run.violation.any() else {}
    )


def _frames(run: Run, scene: Scene, row_of: IntArray) -> dict[str, Array]:
    n_frames = len(scene.generations)
    rejected_frames = np.searchsorted(scene.generations, run.born[scene.rejected])
    return {
        "generations": scene.generations,
        "members": row_of[scene.members],
        "membersEnd": np.cumsum(np.bincount(scene.member_frames, minlength=n_frames)),
        "sizes": run.population_sizes[scene.generations],
        "rejected": row_of[scene.rejected],
        "rejectedEnd": np.cumsum(np.bincount(rejected_frames, minlength=n_frames)),
        "trail": row_of[scene.trail],
        "trailGenerations": scene.trail_generations,
    }


def _map_view(run: Run, chart: "Map", ids: IntArray) -> tuple[Array, dict[str, Any]]:
    # Single precision is finest near 0, so the origin goes where the run ends up.
    origin = np.nan_to_num(chart.at(run.trajectory[chart.generations[-1:]]))
    points = chart.at(ids) - origin
    unit = float(np.abs(points[np.isfinite(points)]).max(initial=0))
    view = {
        "label": views.map_label(chart.method, chart.generations, run.n_generations),
        "first": chart.generations[0],
        "last": chart.generations[-1],
        # t-SNE and UMAP do not keep distances, so a scale bar would mislead.
        "unit": 0 if chart.method in ("tsne", "umap") else unit,
    }
    return (points / (unit or 1)).T.astype(np.float32), view


def _shown_ancestors(run: Run, row_of: IntArray) -> IntArray:
    """For each individual, the row of the first shown one up its first parents' line, or -1."""
    hops = np.arange(len(run))
    n_parents = np.diff(run.parents_end, prepend=0)
    hidden = np.flatnonzero((row_of < 0) & (n_parents > 0))
    hops[hidden] = run.parent_ids[(run.parents_end - n_parents)[hidden]]
    for _ in range(len(run).bit_length()):
        hops[hidden] = hops[hops[hidden]]
        hidden = hidden[hops[hidden] != hops[hops[hidden]]]
    return row_of[hops]
