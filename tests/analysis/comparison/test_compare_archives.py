"""Quality-diversity runs are compared by their archives."""

import numpy as np
import pytest

import evotrace


def fill(store, algorithm, count, level, offset=0.0, cells=10, has_archive=True):
    """Six runs, each of which fills a cell a generation until it has `count`."""
    for seed in range(6):
        with evotrace.trace(store, maximize=True, tags={"algorithm": algorithm}) as recorder:
            if has_archive:
                recorder.describe_archive(cells, offset=offset)
            for g, genome in enumerate(np.random.default_rng([seed, count]).random((8, 2))):
                recorder.evaluated([genome], [level + seed / 100])
                held = {k: k for k in range(min(g + 1, count))}
                recorder.generation(held if has_archive else [g])


def test_the_fuller_archive_beats_the_better_individual(store):
    fill(store, "wide", 8, 1.0)
    fill(store, "narrow", 2, 3.0)
    comparison = evotrace.compare(store)
    assert comparison.verdict.startswith("wide beats narrow: median QD score 8.2 against 6.05")
    assert sorted(set(comparison.measure("coverage").values)) == [0.2, 0.8]
    assert evotrace.compare(store, budget=3).leader == "narrow"
    assert comparison.to_dict()["verdict"] == comparison.verdict


def test_an_empty_cell_is_never_worth_more_than_a_poor_elite(store):
    fill(store, "wide", 8, -1.0)
    fill(store, "narrow", 2, -1.0, offset=5)
    comparison = evotrace.compare(store)
    assert comparison.leader == "wide" and "counts from -1," in " ".join(comparison.notes)


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ({"has_archive": False}, "6 of the 12 runs fill an archive"),
        ({"cells": 20}, "number of cells"),
    ],
)
def test_the_verdict_says_what_is_unfair(store, other, words):
    fill(store, "wide", 8, 1.0)
    fill(store, "other", 2, 3.0, **other)
    assert words in evotrace.compare(store).verdict
