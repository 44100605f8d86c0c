"""The best individuals, the front's families, the limits, and the variables over time."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

import evotrace
from evotrace import Mark
from evotrace.analysis.solutions import answers
from evotrace.cli._analyze import analyze


def test_the_best_are_distinct_feasible_and_in_order(analysis_of):
    genomes = [[1.5], [2.5], [2.5], [3.5], [4.5], [5.5]]
    fitness, limits = [5, 7, 7, 9, np.nan, -np.inf], [0, 0, 0, 1, 0, 0]
    table = analysis_of(genomes, fitness, 2, limits, maximize=True, variables=["span"]).solutions
    assert table.reset_index().to_dict("list") == {
        "id": [1, 0],
        "fitness": [7, 5],
        "span": [2.5, 1.5],
        "constraint_0": [0, 0],
        "generation": [0, 0],
    }


def test_the_front_is_whole_and_trees_stay_trees(analysis_of):
    trees = [evotrace.Tree(((k, 0),)) for k in range(301)]
    fitness = [[300 - k, k] for k in range(300)] + [[400, 400]]
    table = analysis_of(trees, fitness).solutions
    assert table.index.tolist() == list(range(299, -1, -1)) and table.genome[7] == trees[7]


def test_a_lucky_sample_is_given_with_its_mean(analysis_of):
    analysis = analysis_of([[0.5], [0.5], [0.5], [1.5]], [1, 5, 6, 3], noisy=True)
    assert analysis.solutions[["mean_fitness", "samples"]].values.tolist() == [[4, 3], [3, 1]]
    assert "3 evaluations average 4." in analysis.to_dict()["best"]["noise"]


@pytest.mark.parametrize("kind", ["smooth", "gaps", "rounded"])
def test_families_are_found_at_gaps_and_jumps_but_not_on_a_smooth_front(analysis_of, kind):
    rng = np.random.default_rng(0)
    along, drift, idle = rng.random((3, 600))
    third = np.floor(3 * along)
    gene = {"smooth": along + drift / 20, "gaps": third + drift / 4, "rounded": third + drift}[kind]
    place = gene if kind == "smooth" else third + along / 100
    x = np.column_stack([gene, along, np.round(idle, 0) + idle / 9])
    families = analysis_of(x, np.column_stack([place, -place])).families
    if kind == "smooth":
        assert families == []
    else:
        assert [list(family.traits) for family in families] == [["x0"]] * 3
        assert all((third[family.ids] == k).mean() > 0.95 for k, family in enumerate(families))


def test_limits_tell_what_binds_and_what_cannot_be_seen(analysis_of):
    genomes = [[0.02, 5, 9.8], [5, 5, 5], [6, 5, 5]]
    limits = [[-0.001, -4, 0], [-1, -5, 0], [1, -6, 2]]
    names = {"constraints": ["tight", "loose", "clipped"], "bounds": (0, 10)}
    analysis = analysis_of(genomes, [1, 2, 0], 1, limits, **names)
    assert answers(analysis)["bounds"] == "x0 is at its lower bound (0)."
    assert answers(analysis)["constraints"] == (
        "tight binds. Room to spare: loose. Never below 0, so the room left is unknown: clipped."
    )
    assert analysis.feasible_share.tolist() == [2 / 3]


def test_a_variable_is_fixed_when_its_population_gathers(analysis_of):
    x = np.random.default_rng(0).random((20, 50, 2))
    x[7:, :, 0] = 0.25 + x[7:, :, 0] / 1000
    found = analysis_of(x.reshape(-1, 2), np.arange(1000), 20, bounds=(0, 1)).distributions
    assert (found["x0"].fixed_from, found["x1"].fixed_from) == (7, None)
    assert found["x0"].fixed_at == pytest.approx(0.25, abs=0.001)
    counts = [np.histogram(generation, 40, (0, 1))[0] for generation in x[:, :, 1]]
    np.testing.assert_allclose(found["x1"].shares.T * 50, counts)


def test_analyze_prints_every_digit_the_caveats_and_true_counts(store, tmp_path):
    with evotrace.trace(store, variables=["span", "[red]"], objectives=["mass", "cost"]) as own:
        own.describe(lexicographic=True)
        own.caveat("incomplete", "A worker was out of reach.")
        genomes = [[1 / 3, 2], [1 / 3, 2], [0.1 + 0.2, 1e-9]]
        own.generation(own.evaluated(genomes, [[2, 0], [2, 0], [1, 9]], marks=[0, Mark.CACHED, 0]))
    arguments = [str(store), "-o", str(tmp_path / "out")]
    text = CliRunner().invoke(analyze, arguments).output
    assert "0.30000000000000004" in text and "[red]" in text and "front" not in text
    assert text.count("A worker was out of reach.") == 1
    summary = json.loads(CliRunner().invoke(analyze, [*arguments, "--json"]).stdout)
    assert summary["caveats"] == [{"code": "incomplete", "message": "A worker was out of reach."}]
    assert summary["best"]["variables"] == {"span": 0.1 + 0.2, "[red]": 1e-9}
    assert (summary["front"], summary["solutions"], summary["best"]["evaluations"]) == (
        None,
        [2, 0],
        2,
    )
    assert "0% repeat a genome" in (tmp_path / "out/report.html").read_text("utf-8")
