"""The report on one run."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from evotrace._markup import join, tag
from evotrace._text import NO_MATHS
from evotrace.report import _archive, _sections, _solutions, _summary, _viewer
from evotrace.report._html import chart, embed, note, page
from evotrace.report._payload import choose_scene, payload

if TYPE_CHECKING:
    from evotrace.analysis import Analysis

MOST_BYTES = 7_900_000
# A notebook keeps every output in its file.
_MOST_BYTES_IN_A_NOTEBOOK = 3_000_000
# The scripts, the styles and the text, as a first guess.
_FIXED_BYTES = 500_000


def render(analysis: "Analysis", most_bytes: int = MOST_BYTES) -> str:
    """The whole report as one HTML document that works offline. A large run is thinned to fit."""
    # What the individuals take can only be guessed until they are packed.
    for share in 1, 0.7, 0.4, 0.1:
        document = _render(analysis, most_bytes, int(share * (most_bytes - _FIXED_BYTES)))
        if len(document.encode()) <= most_bytes:
            break
    return document


def _render(analysis: "Analysis", most_bytes: int, scene_bytes: int) -> str:
    run = analysis.run
    wanted = [analysis.map, analysis.late_map, *analysis.maps]
    maps = list({id(each): each for each in wanted if each is not None}.values())
    steps, reading = analysis.descent.shown()
    linked = np.array([step.id for step in steps], np.int64)
    heat_maps = _archive.archive_maps(run)
    heat_bytes = int(_archive.SHARE * scene_bytes) if heat_maps else 0
    linked = np.append(linked, _archive.last_elites(run, heat_maps))
    scene = choose_scene(analysis, len(maps), scene_bytes - heat_bytes, linked)
    draw = partial(chart, quoted=scene.generations)
    settings = f"Analysed with seed {analysis.seed}. The distance is {analysis.points.name}. "
    settings += analysis.notes.get("distance", "")
    body = join(
        _summary.top(run, analysis.verdict),
        _summary.key_numbers(analysis),
        _solutions.result(analysis),
        _summary.findings(analysis),
        _viewer.under_the_slider(
            _archive.archive(analysis, heat_maps, scene, draw, heat_bytes),
            _viewer.solutions(analysis),
            _viewer.search(analysis, scene),
            _solutions.variables(analysis, draw),
            _solutions.descent(analysis, steps, reading),
            _sections.progress(analysis, draw),
            _sections.operators(analysis, draw),
        ),
        _sections.distortion(analysis, maps),
        _sections.features(analysis),
        _sections.provenance(run, note(settings), _summary.not_checked(analysis)),
    )
    whole = partial(
        page,
        f"{_summary.name_of(run)} · evotrace",
        body,
        styles=_viewer.STYLES,
        scripts=_viewer.SCRIPTS,
    )
    budget = most_bytes - len(whole().encode())
    return whole(embed(payload(analysis, scene, maps, linked, budget), id="run"))


def notebook_view(analysis: "Analysis") -> str:
    """The report in a frame of its own. The verdict shows even where frames are stripped."""
    frame = tag(
        "iframe",
        srcdoc=render(analysis, _MOST_BYTES_IN_A_NOTEBOOK),
        title=_summary.name_of(analysis.run),
        sandbox="allow-scripts allow-downloads",
        allow="clipboard-write *",
        style="width:100%;height:820px;border:0;resize:vertical",
    )
    return tag("div", tag("p", analysis.verdict), frame, class_=NO_MATHS)
