import shutil
from itertools import product

import numpy as np
import pytest

import evotrace
from evotrace.analysis import export
from evotrace.errors import InputError, StoreError


def test_tags_choose_the_groups(store, record):
    for seed in range(2):
        for sigma in (10, 0.5):
            for name in ("ga", "de"):
                record([seed, sigma], {"algorithm": name, "sigma": sigma, "s": seed, "os": "x"})
    assert evotrace.compare(store).by == ("algorithm", "sigma")
    by_sigma = evotrace.compare(store, by="sigma")
    assert by_sigma.groups == {"sigma=0.5": [2, 3, 6, 7], "sigma=10": [0, 1, 4, 5]}
    assert "differ in algorithm" in str(by_sigma)
    assert len(evotrace.compare(store, where={"sigma": "10.0", "algorithm": "ga"}).runs) == 2


def test_runs_without_the_tag_form_a_group(store, record):
    record([1, 2])
    record([3, 4], {"algorithm": "ga"})
    assert evotrace.compare(store, by="algorithm").groups == {"no algorithm": [0], "ga": [1]}
    with pytest.raises(InputError, match=r"No run has the tag 'algo'\. There are algorithm"):
        evotrace.compare(store, by="algo")
    with pytest.raises(InputError, match="Its values are ga"):
        evotrace.compare(store, where={"algorithm": "de"})


def test_untagged_stores_and_zips_are_groups(tmp_path, store, record):
    record([1, 2])
    record([3, 4])
    archive = shutil.make_archive(tmp_path / "old", "zip", store)
    comparison = evotrace.compare([store, archive, evotrace.open_run(store)])
    assert comparison.groups == {store.name: [0, 1], "old.zip": [2, 3]}


def test_nothing_to_compare(tmp_path):
    with pytest.raises(InputError, match="no run"):
        evotrace.compare([])
    with pytest.raises(InputError, match="got a list"):
        evotrace.compare([[1.0]])
    with pytest.raises(StoreError, match="no store"):
        evotrace.compare(tmp_path / "absent")


def test_opposite_aims_are_refused(store, record):
    record([1, 2])
    record([1, 2], maximize=True)
    with pytest.raises(InputError, match=r"different problems.*has m"):
        evotrace.compare(store)


@pytest.mark.parametrize(
    ("second", "sign"),
    [
        ({"genomes": np.full((2, 3), 0.5)}, "vectors of length 2 and vectors of length 3"),
        ({"bounds": (0, 9)}, "the bounds differ"),
        ({"constraints": [[0], [0]]}, "0 and 1 constraints"),
        ({"genomes": np.full((2, 2), 0.5)}, "one genome has different fitness"),
    ],
)
def test_different_problems_are_pointed_out(store, record, second, sign):
    record([1, 2], {"problem": "sphere"}, genomes=np.full((2, 2), 0.5), bounds=(0, 1))
    record([3, 4], **second)
    comparison = evotrace.compare(store)
    assert comparison.verdict.startswith("These runs seem to be of different problems.")
    assert sign in comparison.notes[0]


def test_damaged_runs_are_reported_and_the_rest_compared(two_strategies, tmp_path):
    store = shutil.copytree(two_strategies, tmp_path / "copy.zarr")
    (store / "0" / "zarr.json").write_text("{")
    next((store / "1" / "fitness").glob("c*")).write_bytes(b"rubbish")
    next((store / "2").glob("genome*/c*")).unlink()
    comparison = evotrace.compare(store)
    assert [run.number for run in comparison.runs] == list(range(2, 12))
    assert comparison.leader == "bold"
    assert np.isnan(comparison.measure("diversity").values).tolist() == [True] + [False] * 9
    assert 0 not in comparison.map.run
    failures = comparison.to_dict()["failures"]
    assert [failure.split(" of ")[0] for failure in failures] == [
        f"Left out run {k}" for k in range(3)
    ]


@pytest.mark.parametrize("repeats", [1, 3])
def test_untagged_runs_are_grouped_by_the_settings_that_differ(store, repeats):
    for seed, (sigma, rate) in enumerate([(1.0, 0.2), (0.3, 0.1)] * repeats):
        with evotrace.trace(store) as recorder:
            settings = {"seed": seed, "mutate.sigma": sigma, "mutpb": rate, "cxpb": 0.5}
            recorder.describe(settings=settings)
            recorder.evaluated([[0.5]], [seed])
    groups = evotrace.compare(store).groups
    assert list(groups) == ["mutate.sigma=0.3, mutpb=0.1", "mutate.sigma=1, mutpb=0.2"]
    assert list(evotrace.compare(store, by="mutpb").groups) == ["mutpb=0.1", "mutpb=0.2"]
    assert len(evotrace.compare(store, where={"mutate.sigma": "1"}).runs) == repeats


def test_what_follows_from_the_problem_makes_no_group(store):
    for k, (dimension, sigma) in enumerate([(2, 0.1), (2, 1), (5, 0.1), (5, 1)] * 2):
        with evotrace.trace(store, tags={"dim": dimension, "budget": 9 * dimension}) as recorder:
            recorder.describe(settings={"popsize": 4 * dimension, "sigma": sigma})
            recorder.evaluated([[0.5] * dimension], [k])
    study = evotrace.compare(store)
    assert (study.by, list(study.problems)) == (("sigma",), ["dim=2", "dim=5"])


def test_untagged_problems_are_told_apart_by_their_shape(store, record):
    for k, (name, size) in enumerate([("a", 2), ("a", 3), ("b", 2), ("b", 3)]):
        record([k], {"algorithm": name}, genomes=np.full((1, size), 0.5))
    assert list(evotrace.compare(store).problems) == ["2 variables", "3 variables"]


def test_an_encoding_that_goes_with_the_group_is_no_other_problem(store, record):
    for k, (name, size) in enumerate([("a", 2), ("b", 3)] * 2):
        record([k], {"algorithm": name}, genomes=np.full((1, size), k + 0.5))
    assert evotrace.compare(store).groups == {"a": [0, 2], "b": [1, 3]}


@pytest.mark.parametrize(("follows_the_problem", "count"), [(False, 3), (True, 2)])
def test_settings_split_a_tagged_group_only_within_a_problem(store, follows_the_problem, count):
    for k, (size, (name, popsize)) in enumerate(
        product((2, 5), [("a", 10), ("a", 20), ("b", 4)] * 2)
    ):
        with evotrace.trace(store, tags={"dim": size, "algorithm": name}) as recorder:
            extra = size * (follows_the_problem and name == "b")
            recorder.describe(settings={"popsize": popsize + extra})
            recorder.evaluated([[0.5] * size], [k])
    assert len(evotrace.compare(store).groups) == count


@pytest.mark.parametrize("problems", ["f", "fg"])
def test_calls_after_a_search_are_no_seeds(tmp_path, store, record, problems):
    for problem, name, seed in product(problems, ("ga", "de"), range(2)):
        tags = {"problem": problem, "algorithm": name, "seed": seed}
        record([9, 5 + seed], tags)
        record([1, 0, 2, seed], tags | {"outside_search": True})
    count = 4 * len(problems)
    for runs in store, evotrace.open_runs(store):
        compared = evotrace.compare(runs)
        assert sorted(run.number for run in compared.runs) == list(range(0, 2 * count, 2))
        assert "calls outside a search" in " ".join(compared.notes) and not compared.failures
    for wanted in True, "True", "true":
        compared = evotrace.compare(store, where={"outside_search": wanted})
        assert sorted(run.number for run in compared.runs) == list(range(1, 2 * count, 2))
    with pytest.raises(InputError, match="--where outside_search=True"):
        evotrace.compare(evotrace.open_run(store, 1))

    done = export(store, tmp_path / "ioh", "ioh")
    assert "calls outside a search" in done.notes[0] and not done.failures
    back = evotrace.from_ioh(tmp_path / "ioh", tmp_path / "back")
    assert [run.n_evaluations for run in back] == [2] * count
    export(store, tmp_path / "all.csv")
    assert len(evotrace.from_table(tmp_path / "all.csv", tmp_path / "all")) == 2 * count
    assert len(evotrace.compare(tmp_path / "all").runs) == count
