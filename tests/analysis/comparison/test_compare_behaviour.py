import json
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

import evotrace
from evotrace import Tree


def test_behaviour_is_each_runs_own_analysis(two_strategies):
    comparison = evotrace.compare(two_strategies, budget=80)
    for k, run in enumerate(comparison.runs[:2]):
        analysis = evotrace.analyze(run)
        row = comparison.to_pandas().iloc[k]
        assert row["diversity"] == pytest.approx(analysis.diversity[:10].mean())
        assert row["exploration_index"] == pytest.approx(analysis.exploration_index[1:10].mean())
    assert comparison.difference("diversity", "timid", "bold").superiority < 0.5


def test_findings_are_those_within_the_budget(store, evolve):
    """One strategy at two budgets. Only the long runs go on to stall."""
    for seed, generations in product(range(2), (24, 240)):
        evolve(seed, 0.5, {"generations": generations}, generations)
    comparison = evotrace.compare(store)
    short, long = ([comparison.behaviours[k] for k in ks] for ks in comparison.groups.values())
    assert [run.findings for run in long] == [run.findings for run in short]
    assert [run.means for run in long] == [run.means for run in short]
    assert short[0].findings == evotrace.analyze(comparison.runs[0]).findings
    assert short[0].findings != evotrace.analyze(comparison.runs[1]).findings


def test_many_runs_are_sampled_for_behaviour_but_not_for_results(two_strategies):
    comparison = evotrace.compare(two_strategies, analysed=6)
    for members in comparison.groups.values():
        assert [len(comparison.measure(m).of(members)) for m in ("best", "waste")] == [6, 3]
    assert "those of 6 of the 12 runs" in str(comparison)
    assert comparison.to_pandas()["diversity"].notna().all()


def test_waste_worked_by_hand(store, record):
    record(np.zeros(4), genomes=np.array([[0.1], [0.2], [0.1], [0.3]]))
    comparison = evotrace.compare(store)
    assert comparison.measure("waste").values[0] == 0.25
    assert_array_equal(comparison.behaviour_curves["waste"]["all runs"].centre, [0, 0, 1, 0])


def test_the_map_keeps_distances_between_runs(store, record):
    rng = np.random.default_rng(0)
    plane = np.linalg.qr(rng.normal(size=(5, 2)))[0].T
    genomes = [(rng.random((10, 2)) + offset) @ plane for offset in (0, 3)]
    for name, x in zip("ab", genomes, strict=True):
        record(np.arange(10.0)[::-1], {"algorithm": name}, genomes=x)
    shared = evotrace.compare(store).map
    assert_allclose(pdist(shared.coordinates), pdist(np.vstack(genomes)), atol=1e-3)
    assert shared.individual[shared.is_best].tolist() == [9, 9]


def test_equal_trees_share_a_place_though_runs_number_their_symbols_differently(store, record):
    add, neg = Tree((("add", 2), ("x", 0), (1, 0))), Tree((("neg", 1), ("y", 0)))
    record([1, 2], genomes=[add, neg], size=1)
    record([2, 1], genomes=[neg, add], size=1)
    comparison = evotrace.compare(store)
    places = comparison.map.coordinates
    assert_array_equal(places[[0, 1]], places[[3, 2]])
    assert (places[0] != places[1]).any()
    assert len(comparison.network.locations) == 2


def test_network_worked_by_hand(store, record):
    # With boxes of side 1, a goes 5 → 3 → 0 and 4 → 3 → 3, and b goes 7 → 3 → 2.
    for name, path in (("a", [5.1, 3.2, 0.1]), ("a", [4, 2.9, 2.8]), ("b", [7, 3.1, 2])):
        record(path, {"algorithm": name}, genomes=np.array(path)[:, None], size=1)
    network = evotrace.compare(store, cell_size=1).network
    assert network.fitness[:, 0].tolist() == [0.1, 2, 2.8, 4, 5.1, 7]
    assert network.edges["a"].tolist() == [[4, 2, 1], [2, 0, 1], [3, 2, 1]]
    assert network.visits["a"].tolist() == [1, 0, 2, 1, 1, 0]
    assert network.counts() == {
        "a": {"nodes": 4, "edges": 3, "shared": 1, "best": 1, "other_ends": 1},
        "b": {"nodes": 3, "edges": 2, "shared": 1, "best": 0, "other_ends": 1},
    }


@pytest.mark.parametrize(
    ("bound", "dimension", "side"),
    [(1, 3, 0.01), (100, 10, 10), (512, 3, 10), (100, 3, 1), (500, 5, 10)],
)
def test_default_locations_are_those_of_the_papers_table(store, record, bound, dimension, side):
    record([1, 2], genomes=np.full((2, dimension), 0.5), bounds=(-bound, bound))
    assert evotrace.compare(store).network.note == f"A location is a box of side {side}."


ODD_RUNS = {
    "one evaluation": lambda rng: {"fitness": rng.random(1)},
    "clones": lambda rng: {"fitness": np.ones(6), "genomes": np.full((6, 2), rng.random())},
    "NaN fitness": lambda rng: {"fitness": np.full(6, np.nan)},
    "huge fitness": lambda rng: {"fitness": rng.choice([-1e308, 1e308, np.inf], 6), "size": 1},
    "unbounded fitness": lambda rng: {"fitness": rng.choice([-np.inf, np.inf], 2)},
    "never feasible": lambda rng: {"fitness": rng.random((6, 2)), "constraints": np.ones((6, 1))},
    "many objectives": lambda rng: {"fitness": rng.random((60, 10)), "size": 30},
    "bits": lambda rng: {"fitness": rng.random(6), "genomes": rng.random((6, 9)) < 0.5},
    "sets": lambda rng: {
        "fitness": rng.random(6),
        "genomes": [set(rng.choice(9, 3).tolist()) for _ in range(6)],
    },
    "any length": lambda rng: {
        "fitness": rng.random(6),
        "genomes": rng.random((6, rng.integers(1, 5))),
    },
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", ODD_RUNS)
def test_odd_runs_get_a_page(store, record, tmp_path, kind):
    rng = np.random.default_rng(1)
    for name in "aabb":
        record(tags={"algorithm": name}, **ODD_RUNS[kind](rng))
    page = evotrace.compare(store).save(tmp_path / "out", reports=0)
    data = json.loads(page.with_suffix(".json").read_text(), parse_constant=pytest.fail)
    assert data["failures"] == []
    assert data["groups"] == {"a": [0, 1], "b": [2, 3]}
    assert (data["map"] is None) == (data["network"] is None) == (kind == "any length")
