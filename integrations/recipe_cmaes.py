"""Record the `cmaes` package. Then: evotrace analyze cmaes.zarr"""

import numpy as np
from cmaes import CMA

import evotrace


def ellipsoid(x):
    return float(10.0 ** np.arange(len(x)) @ (x - 1) ** 2)


with evotrace.trace("cmaes.zarr"):
    optimiser = CMA(mean=np.zeros(5), sigma=2.0, bounds=np.array([[-5.0, 5.0]] * 5), seed=1)
    for _ in range(100):
        points = [optimiser.ask() for _ in range(optimiser.population_size)]
        optimiser.tell([(x, ellipsoid(x)) for x in points])

run = evotrace.open_run("cmaes.zarr")
print(f"{len(run)} evaluations; the best is {run.fitness[run.best(), 0]:.3g}")
