"""A run's variables as named columns."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evotrace
from evotrace import Variable
from evotrace.model import variable_columns


def record(store, genomes, extras=None, **declared):
    with evotrace.trace(store, live=False, **declared) as recorder:
        recorder.evaluated(genomes, np.arange(len(genomes)), extras=extras)
    return evotrace.open_run(store)


def test_a_matrix_has_names_kinds_and_bounds(store):
    variables = {
        "span": None,
        "ribs": (0, 9),
        "on": (0, 1),
        "rate": Variable(log=True),
        "metal": Variable(choices=["steel", "tin"]),
    }
    genomes = [[0.5, 1, 1, 0.1, 1], [1.5, 0, 0, 0.01, 0]]
    columns = variable_columns(record(store, genomes, variables=variables, bounds=(0, 5)))
    assert list(columns) == list(variables)
    assert [c.kind for c in columns.values()] == ["real", "integer", "bit", "real", "categorical"]
    assert columns["span"].scale == Variable(0, 5) and columns["ribs"].scale == Variable(0, 9)
    assert columns["rate"].scale == Variable(None, 5, log=True)
    metal = columns["metal"]
    assert (metal.values.tolist(), metal.categories) == (["tin", "steel"], ["steel", "tin"])
    assert metal.numbers().tolist() == [1, 0]


def test_a_mixed_list_is_named_by_position(store):
    genomes = [[0.5, "relu", 2**70 + 1], [0.25, "tanh", 3]]
    columns = variable_columns(record(store, genomes, variables=["rate", "unit", "seed"]))
    assert {name: (c.kind, c.values.tolist()) for name, c in columns.items()} == {
        "rate": ("real", [0.5, 0.25]),
        "unit": ("categorical", ["relu", "tanh"]),
        "seed": ("integer", [2**70 + 1, 3]),
    }


def test_a_dict_has_a_column_for_every_key_and_gaps_where_it_is_absent(store):
    genomes = [
        {"model": "svm", "C": 2.5, "kernel": "rbf", "tags": {1, 2}},
        {"model": "net", "layers": [8, 4], "adam": {"rate": 0.1}, "tags": {3}},
        {"model": "net", "layers": [16], "adam": {"rate": None}, "tags": {1, 2}},
    ]
    run = record(store, genomes, variables={"model": None, "C": (1, 9), "unused": None})
    columns = variable_columns(run)
    assert list(columns)[:2] == ["model", "C"] and columns["C"].scale == Variable(1, 9)
    nan = np.nan
    expected = {
        "model": [0, 1, 1],
        "C": [2.5, nan, nan],
        "kernel": [0, nan, nan],
        "layers[0]": [nan, 8, 16],
        "layers[1]": [nan, 4, nan],
        "adam.rate": [nan, 0.1, nan],
        "tags": [0, 1, 0],
    }
    np.testing.assert_equal({name: c.numbers() for name, c in columns.items()}, expected)
    frame = run.to_pandas()
    assert frame["genome"].tolist() == genomes and frame["model"].tolist() == ["svm", "net", "net"]


atoms = st.sampled_from([None, True, 0, 7, 2.5, "a", "b"])
values = atoms | st.lists(atoms | st.dictionaries(st.sampled_from("pq"), atoms), max_size=3)


def flatten(value, name=""):
    if isinstance(value, dict):
        items = [(f"{name}.{key}".lstrip("."), item) for key, item in value.items()]
    elif isinstance(value, list):
        items = [(f"{name}[{k}]", item) for k, item in enumerate(value)]
    else:
        return {name: value}
    return {path: leaf for inner, item in items for path, leaf in flatten(item, inner).items()}


@given(st.lists(st.dictionaries(st.sampled_from("abc1"), values), min_size=1, max_size=5))
def test_columns_equal_each_genome_flattened_alone(tmp_path_factory, genomes):
    columns = variable_columns(record(tmp_path_factory.mktemp("dicts") / "s.zarr", genomes))
    flat = [flatten(genome) for genome in genomes]
    assert set(columns) == set().union(*flat)
    for name, column in columns.items():
        got = [None if value != value else value for value in column.values.tolist()]
        assert got == [row.get(name) for row in flat]


@pytest.mark.parametrize(
    "genomes",
    [
        [[1, 2], [3]],
        ["abc", "abd"],
        [{1}, {2}],
        [evotrace.Tree((("x", 0),))],
        [{"a": {"a": {"a": {"a": {"a": 1}}}}}],
        [{key: 0.5} for key in range(400)],
    ],
)
def test_structures_have_no_variables(store, genomes):
    assert variable_columns(record(store, genomes)) == {}


def test_frames_use_the_names_and_lose_no_column_to_a_clash(store):
    plain = record(store, [[1.5, 2.5]], extras={"x0": [7]}).to_pandas()
    ours = ["parents", "parentage", "operator"]
    assert list(plain) == ["generation", "fitness", *ours, "x0", "x1", "extra_x0"]
    named = record(store, [[1.5, 2.5]], variables=["id", "mass"], objectives=["mass"]).to_pandas()
    assert list(named) == ["generation", "mass", *ours, "variable_id", "variable_mass"]
    assert named.loc[0, ["mass", "variable_id", "variable_mass"]].tolist() == [0, 1.5, 2.5]
