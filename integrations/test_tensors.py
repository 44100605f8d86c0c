"""Tensors, with and without gradients, are recorded as their numbers."""

import numpy as np
import pytest

import evotrace

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")
VALUES = [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0], [7.0, 8.0]]


@pytest.fixture(params=["torch", "torch bfloat16", "jax", "jax bfloat16"])
def tensor(request):
    library, _, dtype = request.param.partition(" ")
    if library == "jax":
        return pytest.importorskip("jax.numpy").array(VALUES, dtype or "float32")
    torch = pytest.importorskip("torch")
    return torch.tensor(VALUES, dtype=getattr(torch, dtype or "float32"), requires_grad=True)


@pytest.mark.parametrize(
    "record",
    [
        lambda x, _: evotrace.log(x, x.sum(1)),
        lambda x, _: evotrace.log(list(x), [row.sum() for row in x]),
        lambda x, _: evotrace.objective(lambda batch: batch.sum(1))(x),
        lambda x, _: list(map(evotrace.objective(lambda row: row.sum()), x)),
        lambda x, recorder: recorder.evaluated(x, x.sum(1)),
    ],
)
def test_each_way_of_recording(store, tensor, record):
    with evotrace.trace(store) as recorder:
        record(tensor, recorder)
    run = evotrace.open_run(store)
    assert (run.genomes[:].tolist(), run.fitness[:, 0].tolist()) == (VALUES, [3, 7, 11, 15])


def test_an_objective_that_jax_compiles_runs_on_and_is_named(store):
    jax = pytest.importorskip("jax")
    total = jax.jit(evotrace.objective(lambda x: x.sum()))
    with pytest.warns(evotrace.errors.EvotraceWarning) as said, evotrace.trace(store):
        assert total(np.ones(3)) == 3
    assert "not recorded" in str(said[0].message)
