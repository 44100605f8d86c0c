import numpy as np
import pytest
from findings_runs import analysis_of, ga, populations, sphere

from evotrace.errors import InputError
from evotrace.metrics import lineage
from evotrace.metrics.operators import beats_parents


def family(recorder):
    recorder.generation(recorder.evaluated([[0.5], [1.5], [2.5]], [5, 6, 7]))
    # 3 beats both parents, 4 copies a parent, 5 repeats a stranger, 6 beats only one parent.
    recorder.evaluated(
        [[3.5], [0.5], [2.5], [6.5]],
        [4, 5, 7, 5.5],
        parents=[[0, 1], [0, 1], [1], [0, 1]],
        operator=["mate", "mate", "mutate", ("mate", "mutate")],
    )
    recorder.generation([3, 6, 2])
    recorder.evaluated([[7.5]], [1], parents=[[3]], operator="mutate")
    recorder.generation([7, 6, 3])


def test_accounts_worked_by_hand(tmp_path):
    accounts = analysis_of(tmp_path, family).operators
    assert [(row.name, row.uses) for row in accounts.rows] == [("mate", 3), ("mutate", 3)]
    mate, mutate = accounts["mate"], accounts["mutate"]
    third = pytest.approx(1 / 3)
    assert mate.shares == dict.fromkeys(["unchanged", "repeats", "improved", "bred"], third) | {
        "survived": pytest.approx(2 / 3)
    }
    assert (mutate.shares["unchanged"], mutate.shares["improved"]) == (0, third)
    assert (mate.ancestry, mutate.ancestry) == (0.5, 0.5)
    assert mutate.uses_over_time.tolist() == [0, 2, 1]
    np.testing.assert_array_equal(mutate.shares_over_time["improved"], [np.nan, 0, 1])
    # Alone, mutation improved 1 of 2. After mate it improved none, where mate alone did a half.
    assert mutate.added == pytest.approx((1 - 0.5) / 3)
    assert (accounts["mate + mutate"].uses, len(accounts.chains)) == (1, 3)


def test_many_chains_make_one_row_for_each_operator_with_its_own_effect(tmp_path):
    rng, effects = np.random.default_rng(0), {"a": 0.3, "b": 0.0, "c": -0.1, "d": 0.1}

    def script(recorder):
        recorder.generation(recorder.evaluated([[0.5]], [0.0]))
        used = rng.random((8000, 4)) < 0.5
        wins = rng.random(8000) < 0.2 + used @ list(effects.values())
        chains = [(*np.array(list(effects))[row].tolist(), "repair") for row in used]
        kept = used.any(axis=1)
        chains = [chain for chain, keep in zip(chains, kept, strict=True) if keep]
        fitness = np.where(wins, -1, 1)[kept]
        recorder.evaluated(rng.random((len(chains), 1)), fitness, [[0]] * len(chains), chains)
        recorder.generation([0])

    accounts = analysis_of(tmp_path, script).operators
    assert (len(accounts.rows), len(accounts.chains)) == (5, 15)
    assert {name: accounts[name].added for name in effects} == pytest.approx(effects, abs=0.03)
    assert np.isnan(accounts["repair"].added)
    assert '"repair"' in accounts.reason


def test_a_lexicographic_child_improves_by_its_first_objective_then_its_second(tmp_path):
    def script(recorder):
        recorder.describe(lexicographic=True)
        recorder.generation(recorder.evaluated([[0.5]], [[5, 5]]))
        fitness = [[4, 9], [5, 4], [5, 6], [6, 0]]
        recorder.generation(recorder.evaluated(np.eye(4, 1, 0) + 2, fitness, [[0]] * 4, "step"))

    analysis = analysis_of(tmp_path, script)
    assert analysis.operators["step"].shares["improved"] == 0.5
    assert analysis.best_fitness.tolist() == [5, 4]


def test_ancestry_worked_by_hand(tmp_path):
    ancestry = analysis_of(tmp_path, family).ancestry
    assert (ancestry.winner, ancestry.born) == (7, 2)
    assert ancestry.ancestors.tolist() == [0, 1, 3, 7]
    assert ancestry.line.tolist() == [0, 3, 7]
    assert ancestry.founders_over_time.tolist() == [3, 3, 2]
    assert (ancestry.founders, ancestry.winner_founders, ancestry.surviving_founders) == (3, 2, 2)


def test_founders_agree_with_carrying_sets_forward(tmp_path):
    analysis = analysis_of(tmp_path, ga(generations=12))
    run, roots = analysis.run, []
    for i in range(len(run)):
        roots.append(set().union(*(roots[p] for p in run.parents(i))) or {i})
    expected = [len(set().union(*(roots[i] for i in run.population(g)))) for g in range(12)]
    assert analysis.ancestry.founders_over_time.tolist() == expected
    assert analysis.ancestry.winner_founders == len(roots[run.best()])


def test_with_several_objectives_the_whole_front_wins(tmp_path):
    analysis = analysis_of(tmp_path, ga(lambda x: np.column_stack([sphere(x), sphere(x + 1)])))
    assert len(analysis.front) > 1
    assert set(analysis.front) <= set(analysis.ancestry.ancestors)


def test_without_parents_nothing_is_made_up(tmp_path):
    analysis = analysis_of(tmp_path, populations([[[0.5]], [[1.5]]], [[2], [1]]))
    assert analysis.operators.rows == ()
    assert "neither operators nor parents" in analysis.operators.reason
    assert (analysis.ancestry.born, analysis.ancestry.founders) == (1, None)


def test_lineage_far_deeper_than_the_recursion_limit():
    n = 50_000
    parents, ends = np.arange(n - 1), np.arange(n)
    assert len(lineage.ancestors(parents, ends, [n - 1])) == n
    assert lineage.line_of_descent(parents, ends, np.zeros(n, int), n - 1).tolist() == [*range(n)]


def test_parent_after_its_child_is_refused():
    with pytest.raises(InputError, match="came before"):
        lineage.ancestors(np.array([5]), np.array([0, 1]), [1])


@pytest.mark.parametrize(
    ("child", "violation", "expected"),
    [
        ([0, 2], 0, True),  # dominates the first parent
        ([2, 2], 0, False),  # a trade-off with both
        ([1, 3], 0, False),  # equals the first parent
        ([0, 0], 1, False),  # infeasible
        ([np.nan, 0], 0, False),
    ],
)
def test_beating_parents_with_two_objectives(child, violation, expected):
    costs = np.array([[1, 3], [3, 1], child], float)
    beats = beats_parents(np.array([0, 1]), np.array([0, 0, 2]), costs, np.array([0, 0, violation]))
    assert beats.tolist() == [False, False, expected]
