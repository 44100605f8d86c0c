"""Record nevergrad. Then: evotrace analyze nevergrad.zarr"""

import math

import nevergrad as ng

import evotrace


def loss(rate, width, shape):
    return (math.log10(rate) + 2) ** 2 + abs(width - 24) / 10 + (shape != "cone")


parameters = ng.p.Instrumentation(
    rate=ng.p.Log(lower=1e-4, upper=1.0),
    width=ng.p.Scalar(lower=4, upper=64).set_integer_casting(),
    shape=ng.p.Choice(["box", "cone", "ring"]),
)
parameters.random_state.seed(1)
with evotrace.trace("nevergrad.zarr"):
    ng.optimizers.TwoPointsDE(parameters, budget=300).minimize(loss)

run = evotrace.open_run("nevergrad.zarr")
print(run.genomes[run.best()])
