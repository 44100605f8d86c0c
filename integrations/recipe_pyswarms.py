"""Record pyswarms. Then: evotrace analyze pyswarms.zarr"""

import numpy as np
from pyswarms.single import GlobalBestPSO
from pyswarms.utils.functions.single_obj import rastrigin

import evotrace

np.random.seed(1)
with evotrace.trace("pyswarms.zarr"):
    bounds = np.full(5, -5.0), np.full(5, 5.0)
    swarm = GlobalBestPSO(30, 5, {"c1": 1.5, "c2": 1.5, "w": 0.7}, bounds)
    swarm.optimize(rastrigin, iters=60, verbose=False)

run = evotrace.open_run("pyswarms.zarr")
print("The best particle's last position, own best and leader:", run.parents(run.best()))
