import inspect
import pickle
from types import SimpleNamespace

import numpy as np
import pytest

import evotrace
from evotrace.integrations.core import Patches
from evotrace.model import Observation, ObservationCode, Parentage, Problem, Tree
from evotrace.recording import Encoder, Tally, TreeLabels, current_session, gene_key


def scaled(x, factor=2):
    return x * factor


def test_a_rerouted_function_keeps_its_identity_signature_and_pickle():
    owner, patches = SimpleNamespace(scaled=scaled), Patches()
    before = inspect.signature(scaled), pickle.dumps(scaled)
    patches.reroute(owner, "scaled", lambda original: lambda *args: (args, original(*args)))
    try:
        assert (scaled(3), scaled(factor=5, x=1)) == (((3, 2), 6), ((1, 5), 5))
        assert (inspect.signature(scaled), pickle.dumps(scaled)) == before
    finally:
        patches.undo()
    assert scaled(3) == 6


@pytest.mark.parametrize("constant", [2.5, 7, 2**70, "x", None, True, [1.0, 2.0]])
def test_tree_labels_give_the_tokens_of_the_same_trees(constant):
    add, neg = SimpleNamespace(name="add", arity=2), SimpleNamespace(name="neg", arity=1)
    encoder = Encoder()
    for leaf in (0.5, "y"):  # the second batch meets known labels and a new one
        labels = [TreeLabels([add, neg, constant, leaf]), TreeLabels([leaf])]
        trees = [Tree((("add", 2), ("neg", 1), (constant, 0), (leaf, 0))), Tree(((leaf, 0),))]
        tokens = encoder.tokens(labels)
        assert [tokens[0], tokens[1]] == trees
        assert list(map(gene_key, labels)) == list(map(gene_key, trees))


def test_a_tally_reports_only_what_has_happened():
    tally = Tally()
    for times in (1, 0, 1):
        tally.count(ObservationCode.DROPPED, "splice", "ga.py:4", times)
        tally.count(ObservationCode.NUMPY_VIEW, "splice", "ga.py:4", 0)
    assert tally.observations() == [Observation("result_dropped", "splice", "ga.py:4", 2, 3)]


def test_a_fitness_can_be_amended(tmp_path):
    with evotrace.trace(tmp_path / "s.zarr") as recorder:
        recorder.evaluated(np.eye(3), [1.0, 2.0, 3.0])
        recorder.amend([2], fitness=[-3.0])
    run = evotrace.open_run(tmp_path / "s.zarr")
    assert (run.fitness[:, 0].tolist(), run.best()) == ([1, 2, -3], 2)


def test_a_parent_that_is_recorded_after_its_child_costs_no_row(store):
    with evotrace.trace(store):
        run = current_session().start("test", Problem())
        founder = run.evaluated(None, [0.0], 0.0)
        child = run.evaluated(None, [1.0], 1.0)
        child.parents = [founder, run.evaluated(None, [2.0], 2.0)]
    run = evotrace.open_run(store)
    assert (len(run), list(run.parents(1)), run.parentage[1]) == (3, [0], Parentage.PARTIAL)
