import array
import dataclasses
import math
import pickle
import tempfile
from collections import Counter
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import evotrace
from evotrace import Parentage, Tree
from evotrace.errors import InputError


def recorded(path, *batches, **options):
    with evotrace.trace(path, **options) as recorder:
        for batch in batches:
            recorder.generation(recorder.evaluated(batch, np.arange(len(batch))))
    return evotrace.open_run(path)


def plain(genome):
    return genome.tolist() if isinstance(genome, np.ndarray) else genome


def test_a_run_worked_by_hand(store):
    with evotrace.trace(store, tags={"seed": np.int64(3), "rate": math.nan}, maximize=True) as rec:
        first = rec.evaluated([[0.5, 1], [2, 3], [4, 5]], [1, 5, 3])
        rec.generation(first)
        second = rec.evaluated(
            [[2, 3], [6, 7], [8, 9]],
            [5, math.nan, 9],
            parents=[[1], [0, 2, 1], []],
            operator=["copy", ("cross", "mutate"), None],
        )
        rec.generation([1, second[0], second[1]])
        rec.evaluated([[1, 1]], [2], parents=[4])
    run = evotrace.open_run(store)
    assert (len(run), run.n_generations, run.status) == (7, 2, "finished")
    assert run.tags == {"seed": 3, "rate": "nan"}
    np.testing.assert_array_equal(run.fitness[:, 0], [1, 5, 3, 5, math.nan, 9, 2])
    assert run.born.tolist() == [0, 0, 0, 1, 1, 1, 2]
    assert [run.parents(i).tolist() for i in range(2, 7)] == [[], [1], [0, 2, 1], [], [4]]
    assert [run.operators(i) for i in (3, 4, 5)] == [["copy"], ["cross", "mutate"], []]
    assert [Parentage(kind).name[0] for kind in run.parentage] == list("FFFEEUE")
    assert run.population(-1).tolist() == [1, 3, 4]
    assert (run.best(), run.best(0), run.best(1)) == (5, 1, 1)
    assert run.first_seen.tolist() == [0, 1, 2, 1, 4, 5, 6]
    assert run.completed().population(2).tolist() == [1, 3, 4, 6]
    assert pickle.loads(pickle.dumps(run.completed())).n_generations == 3
    row = run.to_pandas().loc[4]
    assert (row.generation, row.parents, row.operator, row.x1) == (1, (0, 2, 1), "cross+mutate", 7)


atoms = st.one_of(
    st.floats(allow_nan=False),
    st.integers(),
    st.booleans(),
    st.none(),
    st.text(max_size=3),
    st.binary(max_size=3),
    st.fractions(),
)
nested = st.recursive(
    atoms,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(atoms, inner, max_size=3)
        | st.sets(atoms | st.tuples(atoms, atoms), max_size=3)
    ),
    max_leaves=8,
)
matrices = hnp.arrays(
    hnp.boolean_dtypes() | hnp.integer_dtypes() | hnp.unsigned_integer_dtypes(),
    st.tuples(st.integers(1, 3), st.just(2)),
) | hnp.arrays(hnp.floating_dtypes(), (2, 2), elements={"allow_nan": False})
numbers = st.integers() | st.floats(allow_nan=False)
lists = st.lists(st.lists(numbers, min_size=2, max_size=2), min_size=1, max_size=3)
ragged = st.lists(st.lists(nested, max_size=3) | st.text(max_size=4), min_size=1, max_size=3)


@given(st.lists(matrices | lists | ragged, min_size=1, max_size=4))
def test_any_genomes_read_back_equal(batches):
    with tempfile.TemporaryDirectory() as folder:
        run = recorded(folder, *batches)
        expected = [plain(genome) for batch in batches for genome in batch]
        assert [plain(genome) for genome in run.genomes] == expected
        assert run.first_seen.tolist() == [expected.index(genome) for genome in expected]


@given(st.data())
def test_any_lineage_reads_back_equal(data):
    fitness, parents, operators, populations = [], [], [], []
    with tempfile.TemporaryDirectory() as folder:
        with evotrace.trace(folder) as recorder:
            for _ in range(data.draw(st.integers(1, 4))):
                start = len(fitness)
                for _ in range(data.draw(st.integers(1, 3))):
                    fitness.append(data.draw(st.tuples(st.floats(), st.floats())))
                    earlier = st.lists(st.integers(0, start - 1)) if start else st.just([])
                    parents.append(data.draw(earlier))
                    operators.append(data.draw(st.lists(st.text(), max_size=2)))
                new = slice(start, None)
                recorder.evaluated(fitness[new], fitness[new], parents[new], operators[new])
                ids = st.lists(st.integers(0, len(fitness) - 1), min_size=1)
                populations.append(data.draw(ids))
                recorder.generation(populations[-1])
        run = evotrace.open_run(folder)
        np.testing.assert_array_equal(run.fitness, fitness)
        assert [run.parents(i).tolist() for i in range(len(run))] == parents
        assert [run.operators(i) for i in range(len(run))] == operators
        assert [run.population(g).tolist() for g in range(run.n_generations)] == populations


@dataclasses.dataclass
class Design:
    width: float
    material: str


TREE = Tree((("add", 2), ("x", 0), ("neg", 1), (1.5, 0)))


@pytest.mark.parametrize(
    ("genome", "expected"),
    [
        (TREE, TREE),
        ([TREE, TREE], [TREE, TREE]),
        (array.array("d", [1.5, 2]), [1.5, 2]),
        (Counter("aab"), {"a": 2, "b": 1}),
        (Design(1.5, "oak"), {"class": "Design", "width": 1.5, "material": "oak"}),
        ({"n": np.int8(3), "f": max, "z": 1j}, {"n": 3, "f": "max", "z": 1j}),
        ([Decimal("0.1"), Fraction(1, 3)], [Decimal("0.1"), Fraction(1, 3)]),
        ([2**60 + 1, 0.5], [2**60 + 1, 0.5]),
        ([1.5, "1.5"], [1.5, "1.5"]),
        ([(1, 2), (3, 4)], [(1, 2), (3, 4)]),
        (np.eye(2), [[1, 0], [0, 1]]),
        (np.array(["a", "b"], object), ["a", "b"]),
    ],
)
def test_genomes_of_each_form(store, genome, expected):
    assert plain(recorded(store, [genome]).genomes[0]) == expected


@pytest.mark.parametrize("later", [[0.5], [1, 2], [2**62 + 1, None]])
def test_huge_integers_stay_exact_when_later_genomes_outgrow_their_matrix(store, later):
    genomes = [[2**62 + 1], [2**62 + 2], [3]]
    run = recorded(store, genomes, [later, genomes[0]])
    assert list(run.genomes) == [*genomes, later, genomes[0]]
    assert run.first_seen.tolist() == [0, 1, 2, 3, 0]


def test_bounds_do_not_refuse_ragged_genomes(store):
    genomes = [[[1, 2], [3]], [4]]
    assert list(recorded(store, genomes, bounds=([0, 0, 0], 5)).genomes) == genomes


def test_bounds_given_as_two_equal_pairs_are_refused(store):
    with pytest.raises(InputError, match="zip"):
        evotrace.trace(store, bounds=[(-5, 5), (-5, 5)])


def test_a_tree_prints_as_an_expression():
    assert str(TREE) == "add(x, neg(1.5))"


@pytest.mark.parametrize(
    ("batches", "kind"),
    [
        ([[[0, 1]], [[0.5, 1]]], "real"),
        ([[[0.0, 1.0]], [[True, True]]], "bit"),
        ([[[0, 1]], [[0, 2]]], "integer"),
        ([[[2, 0, 1], [0, 1, 2]]], "permutation"),
        ([[[2, 0, 1]], [[2, 2, 1]]], "integer"),
        ([[[1, 2]], [[1, 2, 3]]], "sequence"),
        ([[{"a": 1.5, "b": "x"}]], "mixed"),
        ([[[1.5, "x"]]], "mixed"),
        ([[{1}, set()]], "set"),
        ([[TREE]], "tree"),
    ],
)
def test_the_space_is_told_from_the_whole_run(store, batches, kind):
    assert recorded(store, *batches).space.kind == kind


def test_arguments_are_copied_at_once(store):
    genomes, fitness = np.zeros((2, 2)), np.zeros(2)
    with evotrace.trace(store) as recorder:
        recorder.evaluated(genomes, fitness)
        ids = recorder.evaluated(genomes, fitness, parents=(parents := np.array([0, 1])))
        recorder.generation(ids)
        genomes[:], fitness[:], parents[:], ids[:] = 1, 1, 1, 0
    run = evotrace.open_run(store)
    assert not np.asarray(run.genomes).any()
    assert not run.fitness.any()
    assert (run.parent_ids.tolist(), run.members.tolist()) == ([0, 1], [2, 3])


def test_data_frames_and_fortran_arrays(store):
    frame = pandas.DataFrame({"a": [1.5, 2], "b": [3, 4]}, index=[7, 9])
    with evotrace.trace(store) as recorder:
        recorder.evaluated(frame, frame["a"])
        recorder.generation(recorder.evaluated(np.asfortranarray(frame), [None, 1]))
    run = evotrace.open_run(store)
    assert run.genomes[:].tolist() == [[1.5, 3], [2, 4]] * 2
    np.testing.assert_array_equal(run.fitness[:, 0], [1.5, 2, np.nan, 1])


def test_extras_constraints_islands_and_adoption(store):
    with evotrace.trace(store) as recorder:
        recorder.describe(equalities=1, tolerance=0.5)
        recorder.generation(recorder.adopt([[0], [1]], [0, 1], [[1, 0], [0, -0.5]]))
        extras = {"sigma": [0.1], "note": ["hi"]}
        recorder.evaluated([[2]], [-1], constraints=[[-1, -2]], extras=extras)
        recorder.generation([1, 2], islands=[0, 1])
    run = evotrace.open_run(store)
    assert (run.violation.tolist(), run.rank.tolist()) == ([1, 0, 1.5], [1, 0, 2])
    assert (run.adopted.tolist(), run.n_evaluations) == ([True, True, False], 1)
    assert run.member_islands.tolist() == [-1, -1, 0, 1]
    assert run.extras["note"].tolist() == [None, None, "hi"]
    np.testing.assert_array_equal(run.extras["sigma"], [np.nan, np.nan, 0.1])


def test_the_best_of_several_objectives_is_the_fronts_compromise(store):
    with evotrace.trace(store, maximize=[False, True]) as recorder:
        recorder.evaluated(range(5), [[0, 0], [100, 1], [20, 0.8], [1e9, 0], [np.nan, 1]])
    assert evotrace.open_run(store).best() == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fitness": [1, 2, 3]}, r"shape \(3,\); expected \(2, 1\)"),
        ({"fitness": [[1, 2], [3, 4]]}, r"shape \(2, 2\); expected \(2, 1\)"),
        ({"fitness": 1.0}, "one entry per individual"),
        ({"fitness": ["1", "2"]}, "real numbers"),
        ({"parents": [[0]]}, "1 rows; expected 2"),
        ({"parents": [[0], [7]]}, "holds 7"),
        ({"parents": [[0], [-2]]}, "holds -2"),
        ({"parents": [[0.5], [0]]}, "whole numbers"),
        ({"operator": ["a"]}, "1 entries"),
        ({"operator": [1, 2]}, "name"),
        ({"constraints": [1, 2]}, "constraints has shape"),
        ({"parentage": 9}, "Parentage"),
        ({"extras": {"a": [1]}}, "1 values"),
        ({"genomes": [object(), object()]}, "without loss"),
    ],
)
def test_a_wrong_batch_is_refused_and_changes_nothing(store, arguments, message):
    good = {"genomes": [[1.5, 2], [3, 4]], "fitness": [1, 2]}
    with evotrace.trace(store) as recorder:
        recorder.evaluated(**good)
        with pytest.raises(InputError, match=message):
            recorder.evaluated(**good | arguments)
        assert recorder.evaluated(**good).tolist() == [2, 3]
    run = evotrace.open_run(store)
    assert run.genomes[:].tolist() == good["genomes"] * 2
    assert run.extras == {}


def test_wrong_populations_and_settings_are_refused(store):
    with evotrace.trace(store, bounds=([0, 0], [1, 1])) as recorder:
        with pytest.raises(InputError, match="2 variables but the genomes have 3"):
            recorder.evaluated([[1, 2, 3]], [1])
        recorder.evaluated([[1, 2]], [1])
        for ids in ([1], [-1], [], [[0]], [True]):
            with pytest.raises(InputError, match="ids"):
                recorder.generation(ids)
    with pytest.raises(InputError, match="has ended"):
        recorder.generation([0])
    for options in ({"bounds": (1, 0)}, {"bounds": 5}, {"maximize": "yes"}, {"tags": ["a"]}):
        with pytest.raises(InputError):
            evotrace.trace(store, **options)


def test_large_genomes_are_read_by_row(store, monkeypatch):
    monkeypatch.setattr("evotrace.model._genomes._READ_WHOLE_BYTES", 0)
    rng = np.random.default_rng(0)
    batches = rng.integers(0, 9, (300, 500)), rng.random((300, 500))
    genomes, whole = recorded(store, *batches).genomes, np.concatenate(batches)
    picks = 3, -1, np.s_[290:310:3], [599, 0, 0], np.s_[5, 2:4], np.s_[:, 7], whole[:, 0] > 7
    for key in picks:
        np.testing.assert_array_equal(genomes[key], whole[key])
    with pytest.raises(IndexError):
        genomes[600]


def test_genomes_of_one_number_keep_their_form_when_they_outgrow_a_matrix(store):
    batches = [[1], [2**63 + 1], [2**70, 1]]
    with evotrace.trace(store) as recorder:
        for batch in batches:
            recorder.evaluated(batch, np.zeros(len(batch)))
    run = evotrace.open_run(store)
    assert list(run.genomes) == [[1], [2**63 + 1], [2**70], [1]]
    assert run.first_seen.tolist() == [0, 1, 2, 0]


def test_a_refused_description_leaves_the_run_readable(store):
    with evotrace.trace(store) as recorder:
        recorder.evaluated([[0], [1]], [1, 2])
        recorder.describe(maximize=True)
        with pytest.raises(InputError, match="maximize has 2 entries"):
            recorder.describe(maximize=[False, False])
    assert evotrace.open_run(store).best() == 1


def test_a_paused_run_has_ended_until_more_is_recorded(store):
    statuses = []
    with pytest.raises(KeyError), evotrace.trace(store) as recorder:
        for error in (ValueError(), None):
            recorder.evaluated([[1.0]], [2.0])
            recorder.generation([0])
            statuses.append(evotrace.open_run(store).status)
            recorder.pause(error)
            statuses.append(evotrace.open_run(store).status)
        raise KeyError
    run = evotrace.open_run(store)
    assert statuses == ["running", "failed", "running", "finished"]
    assert (len(run), run.status, run.provenance["error"]) == (2, "finished", None)
