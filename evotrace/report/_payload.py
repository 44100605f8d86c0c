"""The run as the viewer's script reads it. ``assets/data.js`` is the other half."""

import base64
import zlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from evotrace.model import Array, IntArray, Parentage, Run
from evotrace.report._genomes import genome_preview, single_if_safe
from evotrace.views import (
    BEST,
    GREY,
    INK,
    STEPS,
    Scene,
    colouring_names,
    colouring_of,
    map_label,
    operator_label,
    scene_of,
    spans,
)

if TYPE_CHECKING:
    from evotrace.analysis import Analysis, Map

# Compressed bytes in all. Base64 adds a third, which keeps the file under 8 MB.
_BUDGET = 5_500_000
_MOST_SHOWN = 100_000
_MOST_OBJECTIVE_COLOURS = 5


def choose_scene(run: Run, n_maps: int) -> Scene:
    """As many individuals as the budget has room for, leaving some for their genomes."""
    n_parents = len(run.parent_ids) / len(run)
    bytes_each = 15 + 8 * run.objectives.count + 7 * n_maps + 2 * n_parents
    limit = min(_MOST_SHOWN, int(0.9 * _BUDGET / bytes_each))
    return scene_of(run, range(run.n_generations), limit)


def payload(analysis: "Analysis", scene: Scene, maps: Sequence["Map"]) -> dict[str, Any]:
    """Everything that the viewer draws. A row is a position in ``scene.ids``."""
    run, ids = analysis.run, scene.ids
    row_of = np.full(len(run), -1)
    row_of[ids] = np.arange(len(ids))
    n_frames = len(scene.generations)
    parents = run.parent_ids[spans(run.parents_end, ids)]
    n_parents = np.diff(run.parents_end, prepend=0)[ids]
    rejected_frames = np.searchsorted(scene.generations, run.born[scene.rejected])
    arrays = {
        "ids": ids,
        "born": run.born[ids],
        "fitness": run.fitness[ids].T,
        "novelty": single_if_safe(analysis.novelty[ids]),
        "operators": run.operator_codes[ids],
        "parentage": run.parentage[ids].astype(np.uint8),
        "parents": parents,
        "parentsEnd": np.cumsum(n_parents),
        "generations": scene.generations,
        "members": row_of[scene.members],
        "membersEnd": np.cumsum(np.bincount(scene.member_frames, minlength=n_frames)),
        "sizes": np.diff(run.members_end, prepend=0)[scene.generations],
        "rejected": row_of[scene.rejected],
        "rejectedEnd": np.cumsum(np.bincount(rejected_frames, minlength=n_frames)),
        "trail": row_of[scene.trail],
        "trailGenerations": scene.trail_generations,
    }
    if len(ids) < len(run):
        arrays["standIns"] = _shown_ancestors(run, row_of)[parents]
    if run.violation.any():
        arrays["violation"] = single_if_safe(run.violation[ids])
    if run.objectives.count > 1:
        front = row_of[analysis.front]
        arrays["front"] = front[front >= 0]

    colourings = []
    for name in colouring_names(run):
        if name.startswith("objective") and run.objectives.count > _MOST_OBJECTIVE_COLOURS:
            continue
        colouring = colouring_of(analysis, name)
        arrays[f"levels {name}"] = colouring.levels[ids]
        arrays[f"palette {name}"] = colouring.palette
        colourings.append(
            {
                "name": name,
                "label": colouring.label,
                "ticks": colouring.ticks,
                "keys": colouring.keys,
            }
        )
    shown_maps = []
    for index, chart in enumerate(maps):
        arrays[f"map {index}"], view = _map_view(run, chart, ids)
        shown_maps.append(view)

    packed = _pack(arrays)
    spent = sum(len(array["data"]) for array in packed.values()) * 3 // 4
    genome, genes = genome_preview(run, ids, scene.trail[::-1], max(_BUDGET - spent, 200_000))
    return {
        "arrays": packed | _pack(genes),
        "genome": genome,
        "maps": shown_maps,
        "colourings": colourings,
        "rampSteps": STEPS,
        "colours": {"best": BEST, "grey": GREY, "ink": INK},
        "maximize": run.objectives.maximize,
        "operatorNames": [operator_label(chain) for chain in run.operator_chains],
        "parentageNames": [kind.name.lower() for kind in sorted(Parentage)],
    }


def _map_view(run: Run, chart: "Map", ids: IntArray) -> tuple[Array, dict[str, Any]]:
    # Single precision is finest near 0, so the origin goes where the run ends up.
    origin = np.nan_to_num(chart.coordinates[run.trajectory[chart.generations[-1]]])
    points = chart.coordinates[ids] - origin
    unit = float(np.abs(points[np.isfinite(points)]).max(initial=0))
    view = {
        "label": map_label(chart.method, chart.generations, run.n_generations),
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


def _pack(arrays: Mapping[str, Array]) -> dict[str, dict[str, Any]]:
    """Deflate arrays byte plane by byte plane; 64-bit integers go as 32-bit differences."""
    packed = {}
    for name, array in arrays.items():
        values = array.ravel()
        is_summed = values.dtype == np.int64
        if is_summed:
            values = np.diff(values, prepend=0).astype(np.int32)
        values = values.astype(values.dtype.newbyteorder("<"))
        planes = values.view(np.uint8).reshape(-1, values.itemsize).T.tobytes()
        data = base64.b64encode(zlib.compress(planes, 1)).decode()
        packed[name] = {"type": values.dtype.name, "summed": is_summed, "data": data}
    return packed
