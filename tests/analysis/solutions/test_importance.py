"""Importance against Sobol indices worked by hand, and what it does when it cannot tell."""

import numpy as np
import pytest

import evotrace
from evotrace import Variable


def crowded(n, size):
    """Like an optimiser's trace: the first two variables soon shrink to a point, together."""
    rng = np.random.default_rng(0)
    x = rng.random((n, size))
    x[60:, :2] = 0.3 + (x[60:, :2] - 0.3) * 0.97 ** np.arange(n - 60)[:, None]
    return x


def test_ishigamis_indices_are_found_from_a_crowded_sample(analysis_of):
    u = np.vstack([np.random.default_rng(1).random((200, 4)), crowded(1500, 4)])
    a, b, c, _ = ((2 * u - 1) * np.pi).T
    analysis = analysis_of(u, np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a), 20)
    assert analysis.importance.index.tolist() == ["x0", "x1", "x2", "x3"]
    np.testing.assert_allclose(analysis.importance["fitness"], [0.558, 0.442, 0.244, 0], atol=0.03)
    assert analysis.sensitivity.idle == ["x3"]


def test_a_variable_that_converged_at_once_still_matters_most(analysis_of):
    x = crowded(1000, 4)
    fitness = np.column_stack([x @ [3, 0, 1, 0], x @ [0, 1, 0, 0]])
    analysis = analysis_of(x, fitness, 10, x[:, 3] - 2, objectives=["mass", "drag"])
    expected = [[0.9, 0], [0, 1], [0.1, 0], [0, 0]]
    np.testing.assert_allclose(
        analysis.importance.sort_index()[["mass", "drag"]], expected, atol=0.02
    )
    assert analysis.sensitivity.idle == []  # A constraint reads the last.


def test_categories_integers_bits_and_logs_get_their_variance(analysis_of):
    rng = np.random.default_rng(0)
    genomes = [
        {
            "metal": str(rng.choice(["a", "b", "c"], p=[0.8, 0.1, 0.1])),
            "ribs": int(rng.integers(5)),
            "on": bool(rng.random() < 0.9),
            "rate": 10 ** rng.uniform(-6, 0),
            "name": str(rng.choice(["p", "q"])),
        }
        for _ in range(300)
    ]
    cost = {"a": 0, "b": 6, "c": 3}
    fitness = [cost[g["metal"]] + g["ribs"] + 2 * g["on"] + np.log10(g["rate"]) for g in genomes]
    shares = analysis_of(genomes, fitness, variables={"rate": Variable(log=True)}).importance
    variances = {"metal": 6, "rate": 3, "ribs": 2, "on": 1, "name": 0}
    assert shares.index.tolist() == list(variances)
    np.testing.assert_allclose(shares["fitness"] * 12, list(variances.values()), atol=0.1)


def test_two_bits_that_matter_only_together_are_found(analysis_of):
    bits = np.random.default_rng(0).random((200, 12)) < 0.5
    shares = analysis_of(bits, 1.0 * (bits[:, 3] ^ bits[:, 7])).importance["fitness"]
    np.testing.assert_allclose(shares.sort_index()[["x3", "x7", "x0"]], [1, 1, 0], atol=1e-6)


def test_a_huge_rare_penalty_does_not_hide_the_rest(analysis_of):
    rng = np.random.default_rng(0)
    x = rng.random((600, 3))
    analysis = analysis_of(x, np.where(rng.random(600) < 0.02, 1e12, x[:, 1]))
    assert analysis.importance.loc["x1", "fitness"] > 0.95
    assert "rank" in analysis.importance.attrs["notes"]["fitness"]


def test_a_variable_seen_to_act_is_never_called_idle(analysis_of):
    x = np.random.default_rng(0).random((300, 3))
    x[-1] = *x[0, :2], 0.123
    analysis = analysis_of(x, x[:, 0] + 0.01 * (x[:, 2] == 0.123))
    assert analysis.sensitivity.idle == ["x1"]


@pytest.mark.parametrize(
    ("rows", "fitness", "reason"),
    [
        (500, lambda x: np.random.default_rng(1).random(len(x)), "predicts only"),
        (20, lambda x: x[:, 0], "it takes 36 different genomes"),
        (500, lambda x: x[:, 0] * np.nan, "finite fitness"),
    ],
)
def test_it_says_when_it_cannot_tell(analysis_of, rows, fitness, reason):
    x = np.random.default_rng(0).random((rows, 3))
    table = analysis_of(x, fitness(x)).importance
    assert table.shape == (3, 1) and table["fitness"].isna().all()
    assert reason in table.attrs["notes"]["fitness"]


def test_variables_that_never_varied_or_only_together_are_not_judged(analysis_of):
    a, b = np.random.default_rng(0).random((2, 200))
    table = analysis_of(np.column_stack([a, 1 - a, b, a * 0 + 2]), a + b).importance
    np.testing.assert_allclose(
        table["fitness"].sort_index(), [np.nan, np.nan, 0.5, np.nan], atol=0.02
    )
    notes = table.attrs["notes"]
    assert "together" in notes["x0"] and "together" in notes["x1"] and "never varied" in notes["x3"]


def test_among_many_variables_a_rough_model_calls_none_idle(analysis_of):
    rng = np.random.default_rng(0)
    bits = rng.random((600, 40)) < 0.5
    analysis = analysis_of(bits, bits @ np.linspace(0.01, 1, 40) + rng.normal(0, 0.4, 600))
    assert (analysis.importance["fitness"] == 0).any() and analysis.sensitivity.idle == []


def test_few_and_related_bit_strings_name_no_favourite(store):
    rng = np.random.default_rng(1)
    bits = rng.random((20, 20)) < 0.5
    with evotrace.trace(store, maximize=True):
        for _ in range(12):
            evotrace.log(bits, bits.sum(axis=1))
            order = np.argsort(-bits.sum(axis=1))
            bits = bits[order[rng.integers(0, 8, 20)]] ^ (rng.random(bits.shape) < 0.015)
    shares = evotrace.analyze(store).importance.to_numpy()
    assert not (shares > 0.15).any()  # each bit of OneMax has 5%
