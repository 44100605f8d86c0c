"""The markup of the interactive views. ``assets/viewer.js`` brings it to life."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from evotrace._markup import Html, join, tag
from evotrace._text import counted
from evotrace.model import Run
from evotrace.report._html import note, section
from evotrace.report._payload import colour_names
from evotrace.views import HISTORIES, Scene, fields_of

if TYPE_CHECKING:
    from evotrace.analysis import Analysis

STYLES = ("report.css", "viewer.css", "solutions.css", "archive.css")
SCRIPTS = (
    "data.js",
    "family.js",
    "describe.js",
    "surface.js",
    "view.js",
    "frame.js",
    "stack.js",
    "front.js",
    "archive.js",
    "parallel.js",
    "table.js",
    "gestures.js",
    "key.js",
    "keyboard.js",
    "selection.js",
    "viewer.js",
)
_READING = (
    "Each dot is an individual, placed so that similar genomes lie close together. The red "
    "triangle is the generation's best and the red line its path. Hover for details, and click "
    "for ancestry. Drag to pan the frame or turn the stack; once a view is clicked, scroll or "
    "pinch to zoom. "
)
_KEYS = "Keys: ← → step, space plays, W A S D turn, + − zoom, 0 resets, B selects the best."
_TOOLS = {
    "in": ("+", "Zoom in on the best"),
    "out": ("−", "Zoom out"),
    "fit": ("Fit", "Zoom to this population"),
    "reset": ("Reset", "Reset the view"),
    "save": ("PNG", "Save as a picture"),
}


def under_the_slider(*sections: object) -> Html:
    """Sections that follow one slider, which stays in sight of them all, and one selection."""
    transport = tag(
        "div",
        tag("button", id="play", aria_label="Play", aria_pressed="false"),
        tag("input", id="generation", type="range", aria_label="Generation"),
        tag("div", id="position"),
        tag(
            "input", id="go-to", inputmode="numeric", placeholder="Go to id", aria_label="Go to id"
        ),
        class_="card transport",
    )
    selection = tag(
        "div",
        tag("div", id="selected", aria_live="polite"),
        tag("button", "Clear", id="deselect"),
        id="selection",
        hidden="",
    )
    return tag(
        "div",
        transport,
        tag("noscript", tag("p", "The views and charts need JavaScript.", class_="notice")),
        *sections,
        selection,
        tag("div", id="halo", hidden=""),
        tag("div", id="tooltip", role="tooltip", hidden=""),
        id="viewer",
        aria_busy="true",
    )


def solutions(analysis: "Analysis") -> Html:
    """The front, the parallel coordinates and the table."""
    fields = fields_of(analysis)
    n_axes = sum(field.is_axis for field in fields)
    best = "The best" if analysis.run.archive is None else "The last elites"
    sets = {
        "solutions": "The front" if analysis.has_front else best,
        "generation": "This generation",
        "all": "Everyone",
    }
    panels = [_front(analysis.run)] if analysis.run.objectives.is_pareto else []
    reading = "Sort by any column. A click on a row, line or dot selects it in every view."
    if n_axes > 1:
        panels.append(
            view("parallel", "A line for each individual, across an axis for each column")
        )
        reading = (
            "Each line is an individual. Drag along an axis to keep a range, and click the axis "
            f"to let it go. {reading}"
        )
    if 1 < n_axes < len(fields) and analysis.has_variables:
        reading += f" {n_axes} of the {len(fields):,} columns have an axis, by their importance."
    toolbar = tag(
        "div",
        menu("set", "Show", sets),
        menu("solution-colour", "Colour", {}) if panels else None,
        _switch("fitted", "Fit the axes") if n_axes > 1 and analysis.has_variables else None,
        tag("div", id="solution-key", class_="colour-key") if panels else None,
        class_="toolbar",
    )
    bar = tag(
        "div",
        tag("span", id="listed", aria_live="polite"),
        tag("button", "Clear ranges", id="unbrush", hidden=""),
        tag("button", "‹", id="previous", aria_label="Previous rows"),
        tag("button", "›", id="next", aria_label="Next rows"),
        tag("button", "Copy", id="copy"),
        tag("button", "Save CSV", id="csv"),
        class_="table-bar",
    )
    table = tag("div", tag("table", id="table"), class_="scroll", tabindex=0)
    views = tag("div", *panels, class_="views") if panels else None
    content = toolbar, views, tag("div", table, bar, tag("p", id="left-out", class_="note"))
    return section("Solutions", reading, tag("div", *content, class_="card panel"))


def search(analysis: "Analysis", scene: Scene) -> Html:
    """The frame and the stack."""
    toolbar = tag(
        "div",
        menu("map", "Map", {}),
        menu("history", "History", HISTORIES, chosen="all-transparent"),
        _switch("best", "Best trajectory", on=True),
        _switch("lines", "Ancestry lines"),
        _switch("rejected", "Rejected candidates"),
        class_="toolbar",
    )
    colour = menu("colour", "Colour", {}), tag("div", id="colour-key", class_="colour-key")
    tools = [name for name in _TOOLS if name != "fit"]
    views = tag(
        "div",
        view("frame", "The population of one generation on the map", "2-D frame", list(_TOOLS)),
        view("stack", "All generations up to the slider, from the bottom", "3-D stack", tools),
        class_="views",
    )
    more = colour_names(analysis)[1]
    others = f"evotrace.plots can colour by {counted(more, 'more column')}. " if more else None
    panel = tag(
        "div",
        tag("div", *colour, class_="toolbar"),
        views,
        toolbar,
        _thinning(analysis.run, scene),
        tag("p", _READING, others, tag("span", _KEYS, class_="keys"), class_="note"),
        class_="card panel",
    )
    return section("The search", "", panel)


def view(name: str, description: str, title: str | None = None, tools: Sequence[str] = ()) -> Html:
    """A canvas for the class that a script has put in ``View.kinds`` under this name."""
    buttons = [
        tag("button", text, data_action=action, title=hint, aria_label=hint)
        for action, (text, hint) in _TOOLS.items()
        if action in tools
    ]
    return tag(
        "div",
        tag("canvas", id=name, tabindex=0, role="img", aria_label=description),
        tag("h3", title) if title else None,
        tag("div", *buttons, class_="tools") if tools else None,
        class_=f"view {name}",
    )


def _front(run: Run) -> Html:
    names = {str(k): name for k, name in enumerate(run.objectives.names)}
    menus = join(menu("across", "Across", names), menu("up", "Up", names, chosen="1"))
    return tag(
        "div",
        view(
            "front", "The front and the population", "Pareto front", ["in", "out", "reset", "save"]
        ),
        tag("div", menus, class_="toolbar") if len(names) > 2 else None,
        note("Dots are the run's front, pale until born. Rings are the slider's generation."),
        class_="front-panel",
    )


def _thinning(run: Run, scene: Scene) -> Html | None:
    if len(scene.ids) == len(run) and len(scene.generations) == run.n_generations:
        return None
    text = f"Thinned for display: {len(scene.ids):,} of {len(run):,} individuals"
    if len(scene.generations) < run.n_generations:
        text += f", in {len(scene.generations):,} of {run.n_generations:,} generations"
    trail = "whole" if scene.is_trail_whole else f"at {len(scene.trail):,} generations"
    text += (
        f". The best trajectory is kept {trail}. Ancestry lines skip those left out. "
        "The measures and findings do not depend on this thinning."
    )
    return tag("p", text, class_="notice", id="thinned")


def menu(name: str, label: str, choices: Mapping[str, str], chosen: str | None = None) -> Html:
    options = [
        tag("option", text, value=value, selected="" if value == chosen else None)
        for value, text in choices.items()
    ]
    return tag("label", tag("span", label), tag("select", *options, id=name, class_="option"))


def _switch(name: str, label: str, on: bool = False) -> Html:
    box = tag("input", id=name, type="checkbox", class_="option", checked="" if on else None)
    return tag("label", box, label)
