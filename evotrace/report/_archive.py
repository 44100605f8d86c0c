"""The report's section on an archive. ``assets/archive.js`` draws its heat map."""

from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from evotrace import views
from evotrace._markup import Html, tag
from evotrace._text import counted, number, percent
from evotrace.analysis import evenly
from evotrace.model import Array, IntArray, Run
from evotrace.report._html import Draw, embed, note, section
from evotrace.report._packing import pack, size_of
from evotrace.report._viewer import menu, view

if TYPE_CHECKING:
    from evotrace.analysis import Analysis

#: What the heat map may take of the page.
SHARE = 0.25
_MOST_FRAMES = 1_000
_MOST_MEASURES = 4
_MOST_KEPT = 16_384
# A position is one of so many steps across the picture.
_STEPS, _NOWHERE = 2_000, -1


def archive_maps(run: Run) -> list[views.ArchiveMap]:
    """One for each pair of the first measures. None if there is nothing to draw."""
    count = min(views.n_measures(run), _MOST_MEASURES)
    pairs = [(0, 1)] if count == 1 else combinations(range(count), 2)
    return [views.ArchiveMap(run, pair) for pair in pairs]


def last_elites(run: Run, maps: list[views.ArchiveMap]) -> IntArray:
    """Those that the last pictures show, which the page should be able to describe."""
    ids = np.unique(np.concatenate([[-1], *(each.at(run.n_generations).ids for each in maps)]))
    return evenly(ids[1:], _MOST_KEPT)


def key_numbers(run: Run) -> list[tuple[str, str, str]]:
    """The tiles of an archive."""
    if (archive := run.archive) is None:
        return []
    size, layout = int(archive.sizes[-1]), archive.layout()
    filled = "Elites", f"{size:,}", "in an archive without a limit"
    if layout.n_cells:
        share = percent(archive.coverage[-1])
        filled = "Coverage", share, f"{size:,} of {counted(layout.n_cells, 'cell')}"
    return [
        filled,
        ("QD score", number(archive.qd_score[-1], 6), f"offset {number(layout.offset)}"),
    ]


def archive(
    analysis: "Analysis", maps: list[views.ArchiveMap], scene: views.Scene, draw: Draw, budget: int
) -> Html | None:
    """The heat map in about ``budget`` bytes, beside coverage, QD score and insertion rates."""
    run = analysis.run
    if run.archive is None:
        return None
    charts = [views.coverage_chart, views.qd_score_chart, views.insertion_chart]
    parts = [draw(chart(analysis)) for chart in charts]
    reading = "Record each individual's measures to get a heat map."
    if maps:
        data = _payload(run, maps, scene, budget)
        reading = (
            f"{maps[0].reading} The colours span the last elites. Click one to select it, and to "
            "see where its ancestors lay."
        )
        if len(data["generations"]) < len(scene.generations) - 1:
            reading += f" The map is kept at {len(data['generations']):,} of the generations."
        if views.n_measures(run) > _MOST_MEASURES:
            reading += " plots.plot_archive draws the other measures."
        pairs = {str(k): " and ".join(each.labels) for k, each in enumerate(maps)}
        toolbar = tag(
            "div",
            menu("archive-measures", "Axes", pairs) if len(maps) > 1 else None,
            tag("div", id="archive-key", class_="colour-key"),
            class_="toolbar",
        )
        canvas = view("archive", "The archive's elites in one generation", tools=["save"])
        status = tag("p", id="archive-status")
        content = toolbar, status, canvas, embed(data, id="archive-data")
        parts.insert(0, tag("div", *content, note(reading), class_="card panel"))
    return section(
        "The archive", "" if maps else reading, tag("div", *parts, class_="archive-grid")
    )


def _payload(
    run: Run, maps: list[views.ArchiveMap], scene: views.Scene, budget: int
) -> dict[str, Any]:
    assert run.archive is not None
    generations = np.unique(np.minimum(scene.generations, run.archive.n_generations - 1))
    generations = evenly(generations, _MOST_FRAMES)
    places = pack({f"places {k}": _places(run, each, scene.ids) for k, each in enumerate(maps)})
    while True:
        arrays: dict[str, Array | list[str]] = {}
        for k, each in enumerate(maps):
            arrays |= {f"{name} {k}": a for name, a in _changes(run, each, generations).items()}
        packed = pack(arrays)
        share = (budget - size_of(places)) / size_of(packed)
        if share >= 1 or len(generations) <= 2:
            break
        # Neighbouring frames share their changes, so half the frames take more than half the room.
        count = max(2, int(len(generations) * min(max(share, 0) ** 1.5, 0.7)))
        generations = evenly(generations, count)
    colouring = views.archive_colouring(run, run.archive.stays.ids)
    palettes = pack({"palettes": np.array([colouring.palette, colouring.dark_palette])})
    return {
        "arrays": packed | places | palettes,
        "generations": generations.tolist(),
        "summaries": [run.archive.summary(generation) for generation in generations.tolist()],
        "maps": [{"labels": m.labels, "names": m.names, "limits": m.limits} for m in maps],
        "colouring": {"label": colouring.label, "ticks": colouring.ticks, "keys": colouring.keys},
        "steps": _STEPS,
    }


def _changes(run: Run, chart: views.ArchiveMap, generations: IntArray) -> dict[str, Array]:
    """Each frame's changed spots. A frame with other edges or spots than the last starts afresh."""
    spots, ids, layouts, rasters = [], [], [], []
    edges: list[Array] = []
    last: views.Picture | None = None
    for frame, generation in enumerate(generations.tolist()):
        picture = chart.at(generation)
        if last is None or not _are_alike(last, picture):
            before = np.full(len(picture.ids), -1)
            is_plain = np.array_equal(picture.spots.ravel(), np.arange(len(picture.ids)))
            layouts.append([frame, *picture.spots.shape, len(picture.ids), not is_plain])
            edges += picture.edges
            rasters.append(picture.spots.ravel()[: 0 if is_plain else None])
        else:
            before = last.ids
        spots.append(np.flatnonzero(picture.ids != before))
        ids.append(picture.ids[spots[-1]])
        last = picture
    elites = np.concatenate(ids)
    return {
        "spots": np.concatenate(spots),
        "ends": np.cumsum(list(map(len, spots))),
        "ids": elites.astype(np.int32),
        "levels": views.archive_colouring(run, elites).levels,
        "layouts": np.array(layouts, np.int32),
        "edges": np.concatenate(edges),
        "rasters": np.concatenate(rasters),
    }


def _are_alike(a: views.Picture, b: views.Picture) -> bool:
    has_same_spots = a.spots is b.spots or np.array_equal(a.spots, b.spots)
    return has_same_spots and all(map(np.array_equal, a.edges, b.edges))


def _places(run: Run, chart: views.ArchiveMap, ids: IntArray) -> Array:
    """Where each shown individual lies across and up the picture, held at its edge."""
    places = np.full((2, len(ids)), _STEPS / 2)
    if run.measures.shape[1] != views.n_measures(run) or not chart.is_to_scale:
        return np.full(places.shape, _NOWHERE, np.int16)
    for axis, (k, (low, high)) in enumerate(zip(chart.measures, chart.limits, strict=True)):
        places[axis] = (run.measures[ids, k].clip(low, high) - low) / (high - low) * _STEPS
    return np.asarray(np.nan_to_num(places, nan=_NOWHERE), np.int16)
