"""Functions whose variables' true importance is known, and optimisers' traces of them.

Each function takes rows in the unit cube, and ignores all but its first few columns. The method
was developed on ``TUNING``. ``HELD_OUT`` was first run once it was finished.
"""

import warnings

import numpy as np

VARIABLES, BUDGET = 8, 2000
METALS = ["steel", "tin", "lead", "zinc"]


def within(u, *ranges):
    return [low + (high - low) * u[:, k] for k, (low, high) in enumerate(ranges)]


def ellipsoid(u):
    return (u[:, :5] - [0.3, 0.6, 0.7, 0.4, 0.35]) ** 2 @ [16, 8, 3, 2, 1]


def ishigami(u):
    a, b, c = within(u, *[(-np.pi, np.pi)] * 3)
    return np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)


def friedman(u):
    a, b, c, d, e = u.T[:5]
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def sobol_g(u):
    a = np.array([0, 0.5, 1.5, 3, 6])
    return np.prod((np.abs(4 * u[:, :5] - 2) + a) / (1 + a), axis=1)


def rastrigin(u):
    x = 10.24 * (u[:, :5] - 0.4)
    return (x**2 + 10 - 10 * np.cos(2 * np.pi * x)) @ [5, 3, 2, 1.4, 1]


def rosenbrock(u):
    x = np.transpose(within(u, (-2, 2), (-1.5, 1.5), (-1, 2), (-1, 1.5), (-1, 2)))
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


def borehole(u):
    ranges = (0.05, 0.15), (990, 1110), (700, 820), (1120, 1680), (9855, 12045)
    radius, upper, lower, length, conductivity = within(u, *ranges)
    reach = np.log(25050 / radius)
    drag = 2 * length * 89335 / (reach * radius**2 * conductivity)
    return 2 * np.pi * 89335 * (upper - lower) / (reach * (1 + drag + 89335 / 89.55))


def piston(u):
    ranges = (30, 60), (0.005, 0.02), (0.002, 0.01), (1000, 5000), (90e3, 110e3)
    mass, area, volume, spring, pressure = within(u, *ranges)
    force, gas = pressure * area + 19.62 * mass - spring * volume / area, pressure * volume * 0.837
    swept = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * gas) - force)
    return 2 * np.pi * np.sqrt(mass / (spring + area**2 * gas / swept**2))


def circuit(u):
    a, b, feedback, c = within(u, (50, 150), (25, 70), (0.5, 3), (1.2, 2.5))
    gain = 175 * 9.7
    return ((12 * b / (a + b) + 0.74) * gain + 11.35 * feedback + 0.74 * feedback * gain / c) / (
        gain + feedback
    )


def ackley(u):
    x = (u[:, :5] - 0.45) * [20, 13, 9, 7, 5]
    bowl, ripples = np.sqrt((x**2).mean(axis=1)), np.cos(2 * np.pi * x).mean(axis=1)
    return -20 * np.exp(-0.2 * bowl) - np.exp(ripples)


def steps(u):
    return np.floor(4 * np.abs(u[:, :5] - 0.3)) @ [6, 4, 2.5, 1.5, 1]


def mixed(u):
    """Of a category, an integer, a bit and two reals. One of each kind is idle."""
    metal, ribs, bit = np.minimum(u[:, :3] * [4, 10, 2], [3, 9, 1]).astype(int).T
    cost = np.array([3.0, 0, 7, 1.5])[metal] * (1 + 0.5 * u[:, 3])
    return cost + 0.2 * (ribs - 3) ** 2 + 2 * bit + 6 * (u[:, 4] - 0.6) ** 2


def as_records(u):
    """The genomes that ``mixed`` stands for."""
    kinds = {0: METALS, 1: range(10), 2: [False, True], 5: METALS, 6: range(10), 7: [False, True]}

    def gene(k, value):
        choices = kinds.get(k)
        return choices[min(int(value * len(choices)), len(choices) - 1)] if choices else value

    return [{f"x{k}": gene(k, value) for k, value in enumerate(row)} for row in u.tolist()]


TUNING = [ellipsoid, ishigami, friedman, sobol_g, rastrigin]
HELD_OUT = [rosenbrock, borehole, piston, circuit, ackley, steps, mixed]


def sobol_indices(function, n=200_000):
    """Each variable's total and first-order share of the variance, by Jansen's estimators."""
    a, b = np.random.default_rng(0).random((2, n, VARIABLES))
    swapped = np.array([function(np.where(own, b, a)) for own in np.eye(VARIABLES, dtype=bool)])
    twice_variance = np.mean((function(a) - function(b)) ** 2)
    total = np.mean((function(a) - swapped) ** 2, axis=1) / twice_variance
    first = 1 - np.mean((function(b) - swapped) ** 2, axis=1) / twice_variance
    return total, np.where(total > 0, first.clip(0), 0)


def ga(objective, seed):
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.optimize import minimize
    from pymoo.problems.functional import FunctionalProblem

    problem = FunctionalProblem(VARIABLES, objective, xl=0.0, xu=1.0)
    minimize(problem, GA(pop_size=50), ("n_eval", BUDGET), seed=seed)


def de(objective, seed):
    from scipy.optimize import differential_evolution

    box = [(0, 1)] * VARIABLES
    differential_evolution(objective, box, popsize=5, maxiter=49, tol=0, polish=False, rng=seed)


def cma_es(objective, seed):
    import cma

    start = np.random.default_rng(seed).uniform(0.2, 0.8, VARIABLES)
    options = {"bounds": [0, 1], "maxfevals": BUDGET, "seed": seed + 1, "verbose": -9}
    with warnings.catch_warnings(action="ignore"):
        cma.CMAEvolutionStrategy(start, 0.3, options).optimize(objective)


OPTIMISERS = [ga, de, cma_es]


def trace_of(function, optimiser, seed):
    """The points that an optimiser evaluated, and their values."""
    points = []

    def objective(u):
        points.append(np.array(u))
        return float(function(points[-1][None])[0])

    optimiser(objective, seed)
    u = np.array(points[:BUDGET])
    return u, function(u)
