"""Records with ever new fields, as the networks of a NEAT run are."""

import numpy as np
import pytest
from metric_cases import brute_novelty, record

from evotrace import analyze


def growing(size=20, n_generations=8):
    rng = np.random.default_rng(0)
    generations = [[{"bias": rng.normal(), "f": "relu"} for _ in range(size)]]
    for g in range(1, n_generations):
        children = []
        for k in range(size):
            child = dict(generations[-1][rng.integers(size)])
            if k % 4 == 0:  # a step that the sums of squares would lose
                child["bias"] += 1e-9
            else:
                child[f"{g}.{k}"] = rng.normal()
                name = list(child)[rng.integers(1, len(child))]
                child[name] = [rng.normal(), "relu", "tanh", None, True][rng.integers(5)]
            children.append(child)
        generations.append(children)
    return generations


def differences(generations):
    """Of each field between all pairs, as the manual defines them."""
    everyone = [genome for generation in generations for genome in generation]
    for name in dict.fromkeys(name for genome in everyone for name in genome):
        values = [genome.get(name, "absent") for genome in everyone]
        numbers = np.array([v if isinstance(v, float | bool) else np.nan for v in values], float)
        is_number = ~np.isnan(numbers)
        kinds = np.where(is_number, "number", list(map(str, values)))
        yield kinds[:, None] != kinds
        if is_number.any():
            seen = numbers[: len(generations[0]) if name == "bias" else None]
            places = (numbers - np.nanmin(seen)) / (np.nanmax(seen) - np.nanmin(seen) or 1)
            places[~is_number] = 0.5
            yield np.abs(places[:, None] - places)


@pytest.mark.parametrize("cells", [0, 10_000])
@pytest.mark.parametrize(("distance", "power"), [("mixed", 2), ("gower", 1)])
def test_sparse_and_full_vectors_give_the_definition(tmp_path, monkeypatch, distance, power, cells):
    monkeypatch.setattr("evotrace.metrics._records._CELLS_PER_ENTRY", cells)
    generations = growing()
    analysis = analyze(record(tmp_path / "s", generations), distance=distance)
    expected = (sum(each**power for each in differences(generations)) / 2) ** (1 / power)
    points = analysis.points
    np.testing.assert_allclose(points.between(points.index, points.index), expected, rtol=1e-6)
    np.testing.assert_allclose(analysis.novelty, brute_novelty(expected, analysis.run.born), 1e-6)
    late = points.take([90, 3, 41])
    np.testing.assert_allclose(late.paired([0, 1], [2, 2]), points.paired([90, 3], [41, 41]))


def test_any_number_of_fields_gets_the_default_distance(tmp_path):
    generations = [
        [{"w": k / 7, **{f"{g}.{k}.{j}": 1.5 for j in range(40 if g else 0)}} for k in range(100)]
        for g in range(30)
    ]
    analysis = analyze(record(tmp_path / "s", generations))  # 3,000 records of 116,001 fields
    assert analysis.points.name == "mixed"
    # Each has a founder's w, and 40 fields that it lacks and in which it stands in the middle.
    np.testing.assert_allclose(analysis.novelty[100:], (40 * (1 + 0.5**2)) ** 0.5)


def test_later_fields_do_not_change_earlier_measures(tmp_path):
    whole, start = (analyze(record(tmp_path / str(n), growing()[:n])) for n in (8, 1))
    assert whole.diversity[0] == pytest.approx(start.diversity[0])
