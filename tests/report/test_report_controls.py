"""One control does not undo what another did."""

import numpy as np
from report_pages import analysis_of, best_at, pixels, point_at, readout, settle, write

import evotrace


def test_a_fitted_view_stays_through_a_resize_and_wider_bounds(open_page, tmp_path):
    rng = np.random.default_rng(0)
    with evotrace.trace(tmp_path / "run.zarr", live=False) as recorder:
        for spread in 1, 1e-2, 1e-4:
            x = np.vstack([0.9 + spread * rng.random((10, 2)), [[-5, 3]]])
            recorder.generation(recorder.evaluated(x, x[:, 0] ** 2)[:10])
    page = settle(open_page(write(evotrace.analyze(tmp_path / "run.zarr", "pca"), tmp_path)))
    page.click("#frame ~ .tools [data-action=fit]")
    place, size = best_at(page), np.array(pixels(page).shape[1::-1])
    page.check("#rejected")
    np.testing.assert_allclose(best_at(page), place, atol=1)
    page.set_viewport_size({"width": 1000, "height": 800})
    page.wait_for_function(f"() => frame.width < {size[0]}")
    smaller = np.array(pixels(page).shape[1::-1])
    np.testing.assert_allclose(best_at(page) / smaller, place / size, atol=0.05)


def test_scrubbing_back_hides_the_selections_later_generations(open_page, walk):
    page = settle(open_page(walk))
    spots = {view: best_at(page, view).round().astype(int) for view in ("frame", "stack")}
    page.keyboard.press("b")
    for generation, is_drawn in (4, True), (1, False):
        page.fill("#generation", str(generation))
        for view, (x, y) in spots.items():
            assert (pixels(page, view)[y - 12 : y + 12, x - 12 : x + 12].min() < 150) == is_drawn


def test_a_click_to_zoom_or_a_double_click_keeps_the_selection(open_page, walk):
    page = settle(open_page(walk))
    page.fill("#generation", "2")
    other = best_at(page)
    page.fill("#generation", "4")
    page.keyboard.press("b")
    frame = page.locator("#frame")
    point_at(page, other)
    page.mouse.down()
    page.mouse.up()
    page.mouse.wheel(0, 1)
    page.wait_for_selector("#selected :text-is('Individual 12')")
    frame.dblclick(position={"x": other[0], "y": other[1]})
    frame.click(position={"x": 5, "y": 200})
    assert page.inner_text("#selected strong") == "Individual 12"


def test_keys_go_to_the_slider_after_a_click_but_stay_with_tab_and_wide_tables(open_page, walk):
    page = settle(open_page(walk, width=390))
    page.click("#colour")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowLeft")
    assert (page.input_value("#colour"), page.input_value("#generation")) == ("1", "3")
    page.click("#lines")
    page.keyboard.press("Space")
    page.wait_for_selector("#position :text('Generation 4')")
    assert page.is_checked("#lines")

    page.focus("#best")
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    assert not page.is_checked("#lines")

    page.click("#operators-and-ancestry th")
    page.keyboard.press("ArrowRight")
    page.wait_for_function("() => document.activeElement.scrollLeft > 0")
    page.keyboard.press("ArrowLeft")
    assert page.input_value("#generation") == "4"


def is_in_view(page, locator):
    box = locator.bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= page.viewport_size["height"]


def test_a_tap_on_a_phone_brings_its_details_into_view(open_page, tmp_path):
    batches = [{"genomes": [[g**2, 0.5], [g**2, 9]], "fitness": [9 - g, 20]} for g in range(5)]
    path = write(analysis_of(tmp_path, batches), tmp_path)
    page = settle(open_page(path, width=390, has_touch=True))
    page.set_viewport_size({"width": 390, "height": 660})
    x, y = best_at(page)
    page.tap("#frame", position={"x": x, "y": y})
    assert "Individual 8" in page.inner_text("#selected")
    assert is_in_view(page, page.locator("#selection"))

    fitness = page.locator("#progress .chart").first
    fitness.locator("svg").tap(position={"x": 45, "y": 60})
    assert readout(page, "Fitness") == (["9", "14.5"], "generation 0")
    assert is_in_view(page, fitness.locator(".key"))
    steps = page.locator("#map-distortion .chart")
    steps.locator("svg").tap(position={"x": 320, "y": 20})
    assert steps.locator("em").inner_text() == "length in the search space 7, length on the map 7"
    assert is_in_view(page, steps.locator(".key"))
