"""Whole programs, as a user would run them."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from installed import library_of, require

import evotrace

RECIPES = sorted(Path(__file__).parent.glob("recipe_*.py"))


@pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")
@pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: path.stem)
def test_recipe(recipe, store):
    require(library_of(recipe))
    runpy.run_path(str(recipe), run_name="__main__")
    (written,) = store.parent.glob("*.zarr")
    run = evotrace.open_run(written)
    assert run.status == "finished"
    assert len(run) > 100 and not run.has_caveat("incomplete")


def test_frameworks_imported_during_a_trace_are_hooked_and_left_clean(store):
    program = """
import evotrace
with evotrace.trace("store.zarr"):
    import cma
    from pymoo.algorithms.soo.nonconvex.de import DE, Variant
    from pymoo.optimize import minimize
    from pymoo.problems import get_problem
    from scipy.optimize import differential_evolution, rosen

    minimize(get_problem("sphere"), DE(10), ("n_gen", 3))
    cma.fmin(rosen, [0, 0], 1, {"maxiter": 3, "verbose": -9})
    differential_evolution(rosen, [(0, 1)] * 2, maxiter=3)
assert not hasattr(cma.fmin, "__wrapped__") and not hasattr(Variant.do, "__wrapped__")
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    sources = [run.provenance["source"] for run in evotrace.open_runs(store)]
    assert sources == ["pymoo", "cma", "scipy"]
