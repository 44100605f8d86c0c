"""Record any of mealpy's algorithms. Then: evotrace analyze mealpy.zarr"""

from mealpy import GWO, FloatVar

import evotrace

problem = {
    "obj_func": lambda x: 10 - float((x - 1) @ (x - 1)),
    "bounds": FloatVar([-5] * 5, [5] * 5, name="thickness"),
    "minmax": "max",
    "log_to": None,
}
with evotrace.trace("mealpy.zarr"):
    best = GWO.OriginalGWO(epoch=40, pop_size=20).solve(problem, seed=1)

run = evotrace.open_run("mealpy.zarr")
print(best.target.fitness, "=", run.fitness[run.best(), 0])
