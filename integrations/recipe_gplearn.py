"""Record gplearn's symbolic regression. Then: evotrace analyze gplearn.zarr"""

import numpy as np
from gplearn.genetic import SymbolicRegressor

import evotrace

X = np.random.default_rng(0).uniform(-1, 1, (50, 2))
y = X[:, 0] ** 3 - X[:, 0] * X[:, 1] + 0.5

with evotrace.trace("gplearn.zarr"):
    regressor = SymbolicRegressor(
        population_size=100, generations=10, feature_names=["a", "b"], random_state=1
    )
    regressor.fit(X, y)

run = evotrace.open_run("gplearn.zarr")
print(run.genomes[run.best()])
