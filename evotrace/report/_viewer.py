"""The markup of the interactive views. ``assets/viewer.js`` brings it to life."""

from collections.abc import Mapping

from evotrace._markup import Html, join, tag
from evotrace.model import Run
from evotrace.report._html import note
from evotrace.views import HISTORIES, Scene

SCRIPTS = (
    "data.js",
    "surface.js",
    "view.js",
    "frame.js",
    "stack.js",
    "front.js",
    "gestures.js",
    "key.js",
    "viewer.js",
)
_READING = (
    "Each dot is an individual, placed so that similar genomes lie close together. The red "
    "triangle is the generation's best and the red line its path. Hover for details, and click "
    "for ancestry. Drag to pan the frame or turn the stack; once a view is clicked, scroll or "
    "pinch to zoom. "
)
_KEYS = "Keys: ← → step, space plays, W A S D turn, + − zoom, 0 resets, B selects the best."


def viewer(run: Run, scene: Scene, charts: Html) -> Html:
    """The frame, the stack and the charts, under one slider that stays in sight of them all."""
    toolbar = tag(
        "div",
        _menu("map", "Map", {}),
        _menu("colour", "Colour", {}),
        _menu("history", "History", HISTORIES, chosen="all-transparent"),
        _switch("best", "Best trajectory", on=True),
        _switch("lines", "Ancestry lines"),
        _switch("rejected", "Rejected candidates"),
        class_="toolbar",
    )
    views = tag(
        "div",
        _view("frame", "2-D frame", "The population of one generation on the map"),
        _view("stack", "3-D stack", "All generations up to the slider, the first at the bottom"),
        class_="views",
    )
    transport = tag(
        "div",
        tag("button", id="play", aria_label="Play", aria_pressed="false"),
        tag("input", id="generation", type="range", aria_label="Generation"),
        tag("div", id="position"),
        tag("div", id="colour-key"),
        class_="card transport",
    )
    selection = tag(
        "div",
        tag("div", id="selected", aria_live="polite"),
        tag("button", "Clear", id="deselect"),
        id="selection",
        hidden="",
    )
    panel = tag(
        "div",
        views,
        toolbar,
        selection,
        tag("noscript", tag("p", "The views and charts need JavaScript.", class_="notice")),
        _thinning(run, scene),
        tag("p", _READING, tag("span", _KEYS, class_="keys"), class_="note"),
        tag("div", id="halo", hidden=""),
        tag("div", id="tooltip", role="tooltip", hidden=""),
        id="viewer",
        class_="card",
        aria_busy="true",
    )
    return tag("div", transport, panel, charts)


def front_panel(run: Run) -> Html:
    """The objective space, which follows the slider."""
    names = {str(k): f"objective {k + 1}" for k in range(run.objectives.count)}
    menus = join(_menu("across", "Across", names), _menu("up", "Up", names, chosen="1"))
    return tag(
        "figure",
        tag("h3", "Pareto front"),
        _view("front", None, "The population and the run's front, by two objectives"),
        tag("div", menus, class_="toolbar") if len(names) > 2 else None,
        note(
            "The population at the slider's generation, in colour, and in grey the individuals "
            "that nothing in the whole run dominates."
        ),
        class_="card",
    )


def _thinning(run: Run, scene: Scene) -> Html | None:
    if len(scene.ids) == len(run) and len(scene.generations) == run.n_generations:
        return None
    text = f"Thinned for display: {len(scene.ids):,} of {len(run):,} individuals"
    if len(scene.generations) < run.n_generations:
        text += f", in {len(scene.generations):,} of {run.n_generations:,} generations"
    trail = "whole" if scene.is_trail_whole else f"at {len(scene.trail):,} generations"
    text += (
        f". The best trajectory is kept {trail}. Ancestry skips those left out. "
        "The measures and findings do not depend on this thinning."
    )
    return tag("p", text, class_="notice", id="thinned")


def _menu(name: str, label: str, choices: Mapping[str, str], chosen: str | None = None) -> Html:
    options = [
        tag("option", text, value=value, selected="" if value == chosen else None)
        for value, text in choices.items()
    ]
    return tag("label", tag("span", label), tag("select", *options, id=name, class_="option"))


def _switch(name: str, label: str, on: bool = False) -> Html:
    box = tag("input", id=name, type="checkbox", class_="option", checked="" if on else None)
    return tag("label", box, label)


def _view(name: str, title: str | None, description: str) -> Html:
    actions = [
        ("in", "+", "Zoom in on the best"),
        ("out", "−", "Zoom out"),
        *([("fit", "Fit", "Zoom to this population")] if name == "frame" else []),
        ("reset", "Reset", "Reset the view"),
        ("save", "PNG", "Save as a picture"),
    ]
    buttons = [
        tag("button", text, data_action=action, title=hint, aria_label=hint)
        for action, text, hint in actions
    ]
    return tag(
        "div",
        tag("canvas", id=name, tabindex=0, role="img", aria_label=description),
        tag("h3", title) if title else None,
        tag("div", *buttons, class_="tools"),
        class_="view",
    )
