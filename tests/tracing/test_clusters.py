import sys
import types

import numpy as np
import pytest

import evotrace
from evotrace.errors import EvotraceWarning

PROGRAM = """
    import sys
    import dask
    from distributed import Client
    import evotrace

    @evotrace.objective
    def double(x):
        return 2.0 * x[0]

    def search(seed):
        for step in range(3):
            evotrace.log([[step]], [seed])

    if __name__ == "__main__":
        layout = {"n_workers": 1, "threads_per_worker": 2, "processes": sys.argv[1] == "processes"}
        with Client(protocol="tcp", host="127.0.0.1", dashboard_address=None, **layout) as client:
            with evotrace.trace("calls.zarr"):
                client.gather(client.map(double, [[k] for k in range(20)]))
                dask.compute([dask.delayed(double)([k]) for k in range(20, 30)])
            client.submit(double, [-1]).result()
            with evotrace.trace("searches.zarr"):
                client.gather(client.map(search, range(3)))
"""


@pytest.mark.parametrize("workers", ["processes", "threads"])
def test_a_trace_follows_its_tasks_into_dask(python, script, tmp_path, workers):
    pytest.importorskip("distributed")
    assert "evotrace" not in python(script(PROGRAM), workers).stderr
    (run,) = evotrace.open_runs(tmp_path / "calls.zarr")
    assert (sorted(run.genomes[:, 0]), run.caveats) == (list(range(30)), [])
    runs = evotrace.open_runs(tmp_path / "searches.zarr")
    assert sorted(run.fitness[:, 0].tolist() for run in runs) == [[seed] * 3 for seed in range(3)]


def test_workers_out_of_reach_leave_a_caveat(store, monkeypatch):
    ray = types.ModuleType("ray.remote_function")
    ray.__spec__ = types.SimpleNamespace()
    ray.RemoteFunction = type("RemoteFunction", (), {"_remote": lambda self: "sent"})
    monkeypatch.setitem(sys.modules, ray.__name__, ray)
    with pytest.warns(EvotraceWarning, match="Ray's workers"), evotrace.trace(store):
        assert ray.RemoteFunction()._remote() == "sent"
        evotrace.objective(np.sum)([1.0])
    assert [caveat.code for caveat in evotrace.open_run(store).caveats] == ["unseen_evaluations"]
