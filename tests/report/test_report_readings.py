"""What the page says of a value is true: colours, quoted values, digits and counts."""

import re

import numpy as np
import pytest
from report_pages import (
    analysis_of,
    best_at,
    key_colours,
    pixels,
    point_at,
    readout,
    settle,
    write,
)

from evotrace.report import _payload

RNG = np.random.default_rng(0)


def test_infinities_and_zeros_have_colours_of_their_own(open_page, tmp_path):
    x = np.array([[k, 0.5] for k in range(6)])
    first = {"genomes": x + 9, "fitness": np.ones(6), "constraints": np.zeros(6)}
    second = {
        "genomes": [*x[:5], x[0] + 9],
        "fitness": [-np.inf, np.inf, 263, 300, 1, 1],
        "constraints": [0, 0, 0, 5e-4, 80, 0],
    }
    page = settle(open_page(write(analysis_of(tmp_path, [first, second], maximize=True), tmp_path)))
    page.select_option("#history", "none")
    page.uncheck("#best")
    expected = {
        "fitness": {"inf": 1, "-inf": 1, "infeasible": 2},
        "violation": {"0 (feasible)": 4},
        "novelty": {"0 (a repeat)": 1, "not measured": 0},
    }
    for name, dots in expected.items():
        page.select_option("#colour", label=name)
        picture = pixels(page)
        areas = {key: (picture == rgb).all(axis=2).sum() for key, rgb in key_colours(page).items()}
        assert {key: round(area / 76) for key, area in areas.items()} == dots


def test_charts_quote_the_sliders_own_generation_or_period(open_page, tmp_path):
    """One child a generation. It beats its parent, except from generation 60 to 89."""
    fitness = np.array([5000 - g + 2 * np.clip(g - 59, 0, 30) for g in range(1200)], float)
    batches = (
        {"genomes": [[g + 0.5]], "fitness": [value], "parents": [[g - 1]] if g else None}
        for g, value in enumerate(fitness)
    )
    page = settle(open_page(write(analysis_of(tmp_path, batches), tmp_path)))
    for generation, share, period in (59, 1, "30–59"), (60, 0, "60–89"), (90, 1, "90–119"):
        page.fill("#generation", str(generation))
        quoted = readout(page, "Children that beat their parents")
        assert quoted == ([str(share)], f"generations {period}")
    for generation in range(700, 708):
        page.fill("#generation", str(generation))
        values = [f"{fitness[generation]:,.0f}"] * 2
        assert readout(page, "Fitness") == (values, f"generation {generation}")


def test_large_numbers_on_the_front_are_drawn_whole(open_page, tmp_path):
    x = RNG.random((30, 1))
    batch = {"genomes": x, "fitness": 2e8 + 3e7 * np.hstack([x, 1 - x])}
    page = settle(open_page(write(analysis_of(tmp_path, [batch]), tmp_path), width=390))
    page.evaluate("""() => {
      const pen = front.getContext("2d"), fillText = pen.fillText;
      window.labels = [];
      pen.fillText = function (text, ...rest) {
        const box = pen.measureText(text);
        const { e: x, f: y } = pen.getTransform();
        labels.push([text, x - box.actualBoundingBoxLeft, x + box.actualBoundingBoxRight, y]);
        fillText.call(pen, text, ...rest);
      };
    }""")
    page.click("#front ~ .tools [data-action=reset]")
    width = pixels(page, "front").shape[1]
    labels = [label for label in page.evaluate("labels") if label[0].startswith("2")]
    assert "220,000,000" in [label[0] for label in labels]
    assert all(20 < left < right <= width for _, left, right, _ in labels)
    across = [label for label in labels if label[3] == max(each[3] for each in labels)]
    assert (np.diff([edge for label in across for edge in label[1:3]]) > 0).all()


@pytest.mark.parametrize(
    ("genomes", "digits"),
    [
        ([[1 + 3e-12, 1], [1 + 1e-12, 1], [1 + 2e-12, 1], [9.5, 9]], "1.000000000003, 1"),
        ([[2**53 + 1, 1], [2**53 + 2, 1], [2**53 + 3, 1], [0, 9]], "9007199254740993, 1"),
    ],
)
def test_a_hover_tells_converged_members_apart_and_counts_them(
    open_page, tmp_path, genomes, digits
):
    batch = {"genomes": genomes, "fitness": 5 + np.arange(4) * 1e-11 + 1e-11}
    page = settle(open_page(write(analysis_of(tmp_path, [batch]), tmp_path)))
    point_at(page, best_at(page))
    assert page.inner_text("#tooltip p") == "Individual 0 and 2 more at this spot"
    assert page.inner_text("#tooltip code") == digits
    assert page.inner_text("#tooltip dd") == "5.00000000001"


@pytest.mark.parametrize("has_pedigree", [True, False])
def test_a_thinned_page_counts_ancestors_truly_or_says_at_least(
    open_page, tmp_path, monkeypatch, has_pedigree
):
    monkeypatch.setattr(_payload, "_MOST_SHOWN", 150)
    monkeypatch.setattr(_payload, "_PEDIGREE_SHARE", 0.25 * has_pedigree)
    batches = (
        {
            "genomes": RNG.random((20, 2)),
            "fitness": RNG.random(20) - g,
            "parents": RNG.integers(20, size=(20, 2)) + 20 * (g - 1) if g else None,
        }
        for g in range(30)
    )
    analysis = analysis_of(tmp_path, batches)
    page, run = settle(open_page(write(analysis, tmp_path))), analysis.run
    assert "of 600 individuals" in page.inner_text("#thinned")
    for generation in 29, 20:
        found, newest = set(), {run.best(generation)}
        while newest := {parent for child in newest for parent in run.parents(child)} - found:
            found |= newest
        page.fill("#generation", str(generation))
        page.keyboard.press("b")
        bound, count = re.search(
            r"has (at least )?(\d+) anc", page.inner_text("#selected")
        ).groups()
        if has_pedigree or generation == 29:
            assert (bound, int(count)) == (None, len(found))
        else:
            assert bound and 0 < int(count) <= len(found)


def test_all_is_offered_or_the_page_says_what_is_left_out(open_page, tmp_path):
    """Everyone is on the front, and their genomes take more than the page may."""
    x = RNG.random((3000, 40))
    operators = [f"op{k % 12}" for k in range(3000)]
    batches = [
        {"genomes": x[:10], "fitness": np.full((10, 6), 9)},
        {
            "genomes": x,
            "fitness": x[:, :6] / x[:, :6].sum(axis=1, keepdims=True),
            "parents": np.zeros((3000, 1), int),
            "operator": operators,
        },
    ]
    path = write(analysis_of(tmp_path, batches), tmp_path, most_bytes=1_000_000)
    page = settle(open_page(path))
    assert 800_000 < path.stat().st_size <= 1_000_000
    offered = page.locator("#colour option").all_inner_texts()
    assert {f"fitness_{k}" for k in range(6)} <= set(offered)
    page.select_option("#colour", label="operator")
    assert len({key_colours(page)[name] for name in operators[:12]}) == 12
    assert len(readout(page, "Children that beat their parents")[0]) == 12
    held = re.search(r"of ([\d,]+)", page.inner_text("#listed"))[1]
    assert f"holds {held} of 3,000 solutions" in page.inner_text("#left-out")
