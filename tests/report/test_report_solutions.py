"""The solutions in a browser: the answers, the table, the ranges and the shared selection."""

import csv
import json
from io import BytesIO

import numpy as np
import pypdfium2
import pytest
from PIL import Image
from report_pages import MARKUP, analysis_of, best_at, pixels, point_at, settle, write

import evotrace
from evotrace import Variable

METALS = {"=foam": (1, 1), "tin": (3, 27), "steel": (9, 729)}


@pytest.fixture(scope="module")
def beam(tmp_path_factory):
    """Each metal has a stretch of the front, as tall as may be, with as thin a web as holds."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("beam")

    def batch(generation):
        reach = 0.4**generation
        height, width = 300 - 200 * reach * rng.random(60), rng.uniform(50, 100, 60)
        web = np.where(generation, height / 60 + 6 * reach * rng.random(60), rng.uniform(1, 12, 60))
        metal = rng.choice(list(METALS), 60)
        density, stiffness = np.array([METALS[name] for name in metal]).T
        rows = zip(metal.tolist(), height, width, web, rng.random(60), strict=True)
        return {
            "genomes": [dict(zip(variables, row, strict=True)) for row in rows],
            "fitness": np.column_stack(
                [density * (width + 5 * web), 1e3 - np.log(stiffness * width * height**3)]
            ),
            "constraints": np.column_stack([height / 60 - web, width - 400]),
            "parents": np.arange(60)[:, None] + 60 * (generation - 1) if generation else None,
            "seconds": 1 + generation + rng.random(60),
        }

    variables = {
        "metal": Variable(choices=list(METALS)),
        "height": (100, 300),
        "width": (20, 150),
        "web": (1, 12),
        "paint": (0, 1),
    }
    names = {"objectives": ["mass", "sag"], "constraints": ["buckling", "room"]}
    analysis = analysis_of(folder, map(batch, range(10)), variables=variables, **names)
    return analysis, write(analysis, folder)


def listed(page):
    return [int(text) for text in settle(page).locator("#table td:first-child").all_inner_texts()]


def saved(page):
    with page.expect_download() as download:
        page.click("#csv")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def axis_at(page, name, share):
    """The point of the window that is this far up an axis."""
    handle = page.locator(f".handle[title='{name}']")
    handle.evaluate("node => node.scrollIntoView({block: 'center', inline: 'center'})")
    box = handle.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + 14 + (box["height"] - 28) * (1 - share)


def test_the_page_answers_what_a_designer_asks(open_page, beam):
    analysis, path = beam
    text = settle(open_page(path)).inner_text("#result")
    assert "3 families" in text and all(f"metal {name}." in text for name in METALS)
    assert "height is at its upper bound (300)" in text
    assert "buckling binds" in text and "Room to spare: room." in text
    assert "No effect of paint" in text
    assert repr(analysis.run.genomes[analysis.run.best()]["width"]) in text


def test_the_table_sorts_and_leaves_with_every_digit(open_page, beam):
    analysis, path = beam
    page = open_page(path, permissions=["clipboard-read", "clipboard-write"])
    assert listed(page) == analysis.solutions.index[:10].tolist()
    for _ in range(2):
        page.click("#table th :text-is('width')")
    page.click("#next")
    expected = analysis.solutions.sort_values("width", ascending=False)
    assert listed(page) == expected.index[10:20].tolist()

    rows = saved(page)
    for name in "mass", "width", "buckling":
        assert [float(row[name]) for row in rows] == expected[name].tolist()
    assert {row["metal"] for row in rows} == {"'=foam", "tin", "steel"}
    page.click("#copy")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert list(csv.DictReader(copied.splitlines(), delimiter="\t")) == rows


def test_a_range_and_a_selection_reach_every_view(open_page, beam):
    analysis, path = beam
    page, views = settle(open_page(path)), ("front", "parallel", "frame", "stack")
    plain = [pixels(page, view) for view in views]

    def changed():
        return [(pixels(page, view) != was).any() for view, was in zip(views, plain, strict=True)]

    page.mouse.move(*axis_at(page, "width", 40 / 130))
    page.mouse.down()
    page.mouse.move(*axis_at(page, "width", 60 / 130))
    page.mouse.up()
    kept, width = {int(row["id"]) for row in saved(page)}, analysis.solutions["width"]
    assert (
        set(width.index[width.between(61, 79)]) <= kept <= set(width.index[width.between(59, 81)])
    )
    assert kept and all(changed())
    page.mouse.click(*axis_at(page, "width", 0.9))
    assert not any(changed())

    best = analysis.run.best()
    point_at(page, best_at(page, "front"), "front")
    page.mouse.down()
    page.mouse.up()
    assert all(changed())
    assert page.inner_text("#table .chosen td") == str(analysis.run.best(-1))
    page.click("#result .link")
    assert settle(page).inner_text("#table .chosen td") == str(best)
    page.mouse.click(*np.add(axis_at(page, "mass", 1), axis_at(page, "sag", 0)) / 2)
    assert settle(page).inner_text("#table .chosen td") != str(best)


def test_any_id_can_be_reached_and_its_parents_followed(open_page, beam):
    page = settle(open_page(beam[1]))
    page.fill("#generation", "0")
    page.fill("#go-to", "130")
    page.keyboard.press("Enter")
    assert "Individual 130 has 2 ancestors" in page.inner_text("#selected")
    assert page.input_value("#generation") == "2"
    page.click("#selected .link")
    assert "Individual 70 has 1 ancestor " in page.inner_text("#selected")
    page.fill("#go-to", "600")
    page.keyboard.press("Enter")
    assert page.inner_text("#selected") == "Ids run from 0 to 599."
    page.select_option("#set", "generation")
    assert listed(page) == list(range(120, 130))
    page.select_option("#colour", label="seconds")
    assert page.locator("h3:text-is('Evaluation time')").count() == 1


def test_a_finger_can_keep_a_range_on_a_phone(open_page, beam):
    page = settle(open_page(beam[1], width=390, has_touch=True))
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    start, end = (axis_at(page, "metal", share) for share in (0.3, 0.7))
    session = page.context.new_cdp_session(page)
    for kind, points in ("touchStart", [start]), ("touchMove", [end]), ("touchEnd", []):
        touches = [{"x": x, "y": y} for x, y in points]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})
    page.wait_for_selector("#unbrush")
    assert {row["metal"] for row in saved(page)} == {"tin"}


def test_a_dark_scheme_darkens_the_views_but_not_the_paper(open_page, beam):
    page = settle(open_page(beam[1], color_scheme="dark"))
    assert np.median(np.asarray(Image.open(BytesIO(page.screenshot())))) < 50
    assert all(np.median(pixels(page, view)) < 50 for view in ("frame", "parallel"))
    paper = pypdfium2.PdfDocument(page.pdf(format="A4", page_ranges="2"))[0].render().to_numpy()
    assert (paper.max(axis=2) < 60).mean() < 0.02
    page.emulate_media(color_scheme="light")
    page.wait_for_function("() => frame.getContext('2d').getImageData(0, 0, 1, 1).data[0] == 255")


def test_a_print_has_whole_charts_colour_keys_and_open_folds(open_page, walk):
    page = settle(open_page(walk, width=1600))
    sheets = list(pypdfium2.PdfDocument(page.pdf(format="A4")))
    texts = [sheet.get_textpage().get_text_bounded() for sheet in sheets]
    assert "ela_meta" in "".join(texts) and page.locator("details[open]").count() == 0
    # Every chart over the generations ends with its last tick, within the paper.
    charts = page.locator("#progress .chart, #operators-and-ancestry .chart").count()
    assert "".join(texts).replace("\r\n", " ").count("3 4 generation") >= charts
    [search] = [sheet for sheet, text in zip(sheets, texts, strict=True) if "2-D frame" in text]
    picture = search.render(scale=2, rev_byteorder=True).to_numpy().astype(int)
    red, green, blue = picture.T
    is_ramp = (red < 110) & (green > 130) & (green > blue + 5)
    assert is_ramp.sum(axis=0).max() > 60


def test_firefox_draws_brushes_and_selects(firefox, beam):
    analysis, path = beam
    context = firefox("browsingContext.create", type="tab")["context"]
    firefox("browsingContext.navigate", context=context, url=path.as_uri(), wait="complete")

    def value(expression):
        script = f"""(async () => {{
          do await new Promise((done) => setTimeout(done, 20));
          while (document.getElementById("viewer").ariaBusy !== "false");
          const all = (selector) => [...document.querySelectorAll(selector)];
          return JSON.stringify({expression});
        }})()"""
        target = {"context": context}
        answer = firefox("script.evaluate", expression=script, target=target, awaitPromise=True)
        return json.loads(answer["result"]["value"])

    def act(kind, *actions):
        sources = [{"type": kind, "id": kind, "actions": actions}]
        firefox("input.performActions", context=context, actions=sources)

    ids = "all('#table td:first-child').map((cell) => Number(cell.innerText))"
    assert value(ids) == analysis.solutions.index[:10].tolist()
    shades = "new Set(canvas.getContext('2d').getImageData(0, 0, 400, 300).data).size"
    assert [count > 50 for count in value(f"all('canvas').map((canvas) => {shades})")] == [True] * 4

    axis = "all('.handle[title=metal]')[0]"
    box = value(f"({axis}.scrollIntoView({{block: 'center'}}), {axis}.getBoundingClientRect())")
    start, end = (
        {"type": "pointerMove", "x": int(box["x"]) + 13, "y": int(box["y"] + box["height"] * share)}
        for share in (0.3, 0.7)
    )
    down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
    act("pointer", start, down, end, up)
    assert set(analysis.solutions.loc[value(ids), "metal"]) == {"tin"}
    left = "\ue012"
    act(
        "key",
        *({"type": kind, "value": key} for key in (left, "b") for kind in ("keyDown", "keyUp")),
    )
    assert value("all('#selected strong')[0].innerText") == f"Individual {analysis.run.best(8)}"


def test_a_notebook_gets_the_viewer_and_tables(open_page, beam, tmp_path):
    analysis = beam[0]
    parts = [
        "families",
        "limits",
        "descent",
        "sensitivity",
        "operators",
        "ancestry",
        "map",
        "features",
    ]
    tables = [getattr(analysis, name)._repr_html_() for name in parts]
    path = tmp_path / "notebook.html"
    path.write_text("<meta charset=utf-8>" + analysis._repr_html_() + "".join(tables), "utf-8")
    page = open_page(path)
    assert page.locator("table").count() == len(parts)
    assert listed(page.frames[1]) == analysis.solutions.index[:10].tolist()


def test_names_stay_text_and_caveats_and_priorities_are_told(open_page, tmp_path):
    x = np.random.default_rng(0).random((40, 2))
    names = {"variables": [MARKUP, "b"], "objectives": [f"{MARKUP}!", "tie"], "noisy": True}
    with evotrace.trace(tmp_path / "run.zarr", live=False, **names) as recorder:
        recorder.describe(lexicographic=True)
        recorder.caveat("incomplete", f"A worker {MARKUP} was out of reach.")
        recorder.generation(recorder.evaluated(x, x, extras={f"{MARKUP}?": x[:, 0]}))
    page = settle(open_page(write(evotrace.analyze(tmp_path / "run.zarr"), tmp_path)))
    page.keyboard.press("b")
    assert page.locator("#x, #front").count() == 0 and "Pareto" not in page.inner_text("main")
    assert page.inner_text("main > .notice") == f"A worker {MARKUP} was out of reach."
    assert "lucky samples" in page.inner_text("#result") and MARKUP in page.inner_text("#table")
    assert listed(page) == np.argsort(x[:, 0])[:10].tolist()
