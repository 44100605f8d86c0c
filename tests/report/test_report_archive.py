"""An archive's heat map, and whole programs, in a browser and in matplotlib."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from report_pages import MARKUP, analysis_of, pixels, point_at, settle, write

import evotrace
from evotrace import plots, views

# Each generation's elites by (across, up). The last generation empties a cell.
HISTORY = [{(0, 0): 0, (3, 2): 1}, {(0, 0): 0, (3, 2): 3, (1, 2): 2}, {(3, 2): 3, (1, 2): 4}]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    batches = [
        ([[0.1, 1], [3.9, 29]], [5, 4]),
        ([[1.1, 29], [3.1, 21]], [3, 1]),
        ([[1.9, 21]], [2]),
    ]
    with evotrace.trace(folder / "run.zarr", measures=["speed", MARKUP]) as recorder:
        recorder.describe_archive((4, 3), [(0, 4), (0, 30)], offset=10)
        for g, ((points, costs), elites) in enumerate(zip(batches, HISTORY, strict=True)):
            parents = [None, [0, 1], [2]][g]
            recorder.evaluated(points, costs, parents, "nudge", measures=points)
            recorder.generation(elites)
    analysis = evotrace.analyze(folder / "run.zarr", method="pca")
    return analysis, write(analysis, folder)


def middle_of(page, cell):
    box = page.locator("#archive").bounding_box()
    width, height = box["width"] - 62, box["height"] - 48
    return 46 + width * (cell[0] + 0.5) / 4, 8 + height * (2.5 - cell[1]) / 3


def colours(page):
    picture, cells = pixels(page, "archive"), np.ndindex(4, 3)
    found = {c: picture[tuple(map(int, middle_of(page, c)[::-1]))].tolist() for c in cells}
    return {cell: colour for cell, colour in found.items() if colour != picture[0, 0].tolist()}


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_heat_map_follows_the_slider(open_page, archive, scheme):
    analysis, path = archive
    page, key = open_page(path, color_scheme=scheme), views.archive_colouring(analysis.run)
    palette = key.dark_palette if scheme == "dark" else key.palette
    for generation, score in (0, 11), (2, 17), (1, 21):
        settle(page).fill("#generation", str(generation))
        elites = HISTORY[generation]
        assert colours(page) == {c: palette[key.levels[k]].tolist() for c, k in elites.items()}
        status = page.inner_text("#archive-status")
        assert f"{len(elites)} of 12 cells" in status and f"QD score {score}" in status


def test_it_shares_the_selection(open_page, archive):
    page = settle(open_page(archive[1]))
    plain = pixels(page, "archive")
    point_at(page, middle_of(page, (1, 2)), "archive")
    assert "Individual 4" in page.inner_text("#tooltip") and MARKUP in page.inner_text("#tooltip")
    page.mouse.down()
    page.mouse.up()
    assert "Individual 4 has 2 ancestors" in page.inner_text("#selected")
    clicked = pixels(page, "archive")
    page.click("#deselect")
    assert (pixels(page, "archive") == plain).all() and (clicked != plain).any()
    page.click("#table td:first-child >> text=4")
    assert (pixels(page, "archive") == clicked).all()


def test_a_tap_selects_on_a_phone(open_page, archive):
    page = settle(open_page(archive[1], width=390, has_touch=True))
    x, y = middle_of(page, (3, 2))
    page.tap("#archive", position={"x": x, "y": y})
    assert "Individual 3" in page.inner_text("#selected")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_figure_has_the_same_cells(archive):
    analysis, key = archive[0], views.archive_colouring(archive[0].run)
    (mesh,) = plots.plot_archive(analysis, 1, ax=Figure().add_subplot()).collections
    drawn = {(x, y): mesh.get_array()[y, x].tolist() for x, y in np.ndindex(4, 3)}
    expected = {cell: [*key.rgb(k), 1] for cell, k in HISTORY[1].items()}
    assert {cell: colour for cell, colour in drawn.items() if colour[3]} == expected
    assert mesh.get_coordinates()[-1, -1].tolist() == [4, 30]


@pytest.mark.parametrize(
    ("layout", "cells"),
    [
        ({"centroids": [[0, 0], [1, 1], [9, 0]], "ranges": [(0, 1)] * 2}, [0, 1, 2]),
        ({"shape": (2, 2, 3)}, [(0, 0, 1), (1, 1, 0), (1, 1, 2)]),
        ({"shape": (10**6, 10**6)}, [(0, 0), (999_999, 999_999), (999_998, 999_999)]),
        ({}, [0, 1, 2]),
    ],
    ids=["centroids", "a third measure", "a vast grid", "no cells"],
)
def test_a_spot_shows_the_best_elite_in_it(store, layout, cells):
    with evotrace.trace(store) as recorder:
        recorder.describe_archive(**layout)
        ids = recorder.evaluated([0, 1, 2], [3, 1, 2], measures=[[0, 0], [1, 1], [1, 1]])
        recorder.generation(dict(zip(cells, ids, strict=True)))
    picture = views.ArchiveMap(evotrace.open_run(store)).at(0)
    shown = picture.ids[picture.spots]
    assert (shown[0, 0], shown[-1, -1]) == (0, 1) and 2 not in shown


def test_long_programs_are_shown_whole_with_their_diffs(open_page, tmp_path):
    lines = [f"value_{k} = compute({k * k}, '<b>', scale={k / 7:.20f})\n" for k in range(500)]
    programs = ["".join([*lines[: 499 - g], "pass\n", *lines[500 - g :]]) for g in range(3)]
    batches = [
        {"genomes": [text], "fitness": [-g], "parents": [g - 1]} for g, text in enumerate(programs)
    ]
    page = settle(open_page(write(analysis_of(tmp_path, batches), tmp_path)))
    assert len(programs[0]) > 26_000 and lines[-1].strip() in page.inner_text("#result")
    page.click(".descent .link >> text=1")
    assert page.text_content("#selected .genome") == programs[1]
    added = page.locator(".descent pre .added").all_inner_texts()
    assert {f"+{line.strip()}" for line in lines[-2:]} <= set(added)
