import numpy as np
import pytest
from findings_runs import alarms, analysis_of, by_code, ga, populations, sphere

import evotrace
from evotrace.problems import rastrigin


def ones(x):
    return x.sum(axis=1)


@pytest.mark.parametrize("parents", [True, False])
def test_healthy_run_raises_no_alarm(tmp_path, parents):
    analysis = analysis_of(tmp_path, ga(parents=parents), bounds=(-5, 5))
    assert alarms(analysis) == []
    assert analysis.verdict.startswith("No alarm.")


def test_solved_bit_string_has_converged_although_it_is_clones_and_repeats(tmp_path):
    script = ga(lambda x: ones(x) + 7, bits=True, size=20, rate=0.02, generations=60, sign=-1)
    analysis = analysis_of(tmp_path, script, maximize=True)
    assert list(by_code(analysis)) == ["converged"]
    assert by_code(analysis)["converged"].evidence["best"] == 27


def test_collapse_is_dated_and_counted(tmp_path):
    x = np.random.default_rng(0).random((20, 10, 3))
    x[7:] = x[6, 0]
    finding = by_code(analysis_of(tmp_path, populations(x, x.sum(axis=2))))["collapsed"]
    assert finding.generation == 7
    assert finding.evidence == {"clone_share": 1, "distinct": 1, "population": 10, "new_genomes": 0}


@pytest.mark.parametrize(
    "encode",
    [
        lambda x: x,
        lambda x: [{"rate": row[0], "kind": "ab"[int(row[1] > 0)], "rest": sum(row)} for row in x],
        lambda x: [set(np.round(row * 1000).astype(int).tolist()) for row in x],
        lambda x: [repr(row.tolist()) for row in x],
    ],
    ids=["real", "mixed", "set", "text"],
)
def test_run_without_mutation_collapses_whatever_its_genomes(tmp_path, encode):
    found = by_code(analysis_of(tmp_path, ga(rate=0, encode=encode)))
    assert list(found) == ["collapsed", "wasted_evaluations", "stalled"]
    assert "Population collapsed" in found["stalled"].advice
    assert [finding.cause for finding in found.values()] == [None, "collapsed", "collapsed"]


def test_waste_equals_a_count_of_the_distinct_genomes(tmp_path):
    analysis = analysis_of(tmp_path, ga(rate=0.03))
    distinct = {tuple(row) for row in np.asarray(analysis.run.genomes)}
    assert by_code(analysis)["wasted_evaluations"].evidence["repeats"] == 1600 - len(distinct)


@pytest.mark.parametrize("parents", [True, False])
def test_tiny_steps_are_not_mistaken_for_convergence(tmp_path, parents):
    script = ga(sigma=1e-5, rate=1, generations=80, parents=parents)
    found = by_code(analysis_of(tmp_path, script, bounds=(-5, 5)))
    assert "converged" not in found
    assert 1e3 < found["steps_too_small"].evidence["suggested_factor"] < 1e5


def test_steps_short_of_the_next_basin_get_its_distance(tmp_path):
    # Rastrigin's basins are 1 apart.
    short = analysis_of(tmp_path, ga(rastrigin, sigma=0.3, rate=0.06, generations=250))
    assert 0.3 * by_code(short)["steps_too_small"].evidence["suggested_factor"] == pytest.approx(
        1, abs=0.3
    )
    long = analysis_of(tmp_path, ga(rastrigin, sigma=1, rate=0.06, generations=250))
    assert "steps_too_small" not in alarms(long)


@pytest.mark.parametrize("parents", [True, False])
def test_random_selection_is_found(tmp_path, parents):
    assert "no_selection_pressure" in alarms(analysis_of(tmp_path, ga(entrants=1, parents=parents)))


def test_maximising_run_recorded_as_minimising_is_told_so(tmp_path):
    found = by_code(analysis_of(tmp_path, ga(lambda x: -sphere(x), sign=-1)))
    assert "trace(maximize=True)" in found["selection_reversed"].advice


@pytest.mark.parametrize("bounds", [(-5, 5), None])
def test_optimum_outside_the_box_names_the_variables(tmp_path, bounds):
    script = ga(lambda x: sphere(x - [0, 20, 0, 0, 20, 0]), rate=0.3)
    finding = by_code(analysis_of(tmp_path, script, bounds=bounds, variables=[*"abcdef"]))
    assert "(b at 5, e at 5)" in finding["stuck_at_bounds"].message


def test_an_optimum_that_lies_on_a_bound_is_no_fault(tmp_path):
    script = ga(lambda x: sphere(x - [0, 4, 0, 0, 4, 0]), rate=0.3)
    assert alarms(analysis_of(tmp_path, script, bounds=(-5, 5))) == []


def test_overshooting_steps_are_told_from_an_optimum_on_the_bound(tmp_path):
    found = by_code(analysis_of(tmp_path, ga(sigma=20, rate=0.7), bounds=(-5, 5)))
    assert "overshoot" in found["stuck_at_bounds"].advice


def test_constraints_that_scipy_hides_while_polishing_are_no_fault(tmp_path):
    from scipy.optimize import LinearConstraint, differential_evolution, rosen

    limit = LinearConstraint([[1, 1]], ub=1.9)
    analysis = analysis_of(
        tmp_path, lambda _: differential_evolution(rosen, [(0, 2)] * 2, constraints=limit, seed=0)
    )
    assert np.isnan(analysis.run.constraints).any()
    assert "invalid_fitness" not in alarms(analysis)


def test_nan_is_counted_and_located(tmp_path):
    analysis = analysis_of(tmp_path, ga(lambda x: np.where(x[:, 2] < 0.5, np.nan, sphere(x))))
    finding = by_code(analysis)["invalid_fitness"]
    assert finding.evidence["nan"] == (analysis.run.genomes[:, 2] < 0.5).sum()
    assert "x2 is at most 0.49" in finding.message


def test_infinity_for_infeasible_individuals_is_not_invalid(tmp_path):
    script = ga(lambda x: np.where(x[:, 0] > 0, np.inf, sphere(x)), constraint=lambda x: x[:, 0])
    assert alarms(analysis_of(tmp_path, script)) == []


@pytest.mark.parametrize(("noise", "is_noisy"), [(0.1, True), (1e-14, False)])
def test_noise_is_told_from_rounding(tmp_path, noise, is_noisy):
    rng = np.random.default_rng(1)
    script = ga(lambda x: sphere(x) + rng.normal(0, noise, len(x)), rate=0.03)
    found = alarms(analysis_of(tmp_path, script))
    assert ("noisy_fitness" in found) == is_noisy
    assert ("wasted_evaluations" in found) != is_noisy


def test_infeasible_run_names_the_constraint(tmp_path):
    script = ga(constraint=lambda x: np.column_stack([x[:, 0] - 9, 7 - x[:, 1]]))
    analysis = analysis_of(tmp_path, script)
    finding = by_code(analysis)["infeasible"]
    assert finding.evidence["constraint"] == 1
    assert finding.evidence["least_violation"] == 7 - analysis.run.genomes[:, 1].max()


def test_feasibility_that_selection_throws_away(tmp_path):
    finding = by_code(analysis_of(tmp_path, ga(constraint=lambda x: x[:, 0] + 3)))["infeasible"]
    assert finding.evidence["feasible"] > 0
    assert finding.generation > 0


@pytest.mark.parametrize("growth_pays", [False, True])
def test_growth_is_bloat_only_when_it_buys_nothing(tmp_path, growth_pays):
    def tree(depth, leaf):
        return evotrace.Tree((("neg", 1),) * depth + ((leaf, 0),))

    trees = [[tree(4 * g, float(k)) for k in range(5)] for g in range(20)]
    fitness = [[-g if growth_pays else -min(g, 3)] * 5 for g in range(20)]
    finding = by_code(analysis_of(tmp_path, populations(trees, fitness))).get("bloat")
    if growth_pays:
        assert finding is None
    else:
        assert (finding.generation, finding.evidence["smallest_good_size"]) == (3, 13)
