"""The problems, operators and algorithms of which `generated_pymoo.py` builds programs."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
from pymoo.algorithms.moo.dnsga2 import DNSGA2
from pymoo.algorithms.moo.moead import MOEAD
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.moo.sms import SMSEMOA
from pymoo.algorithms.moo.spea2 import SPEA2
from pymoo.algorithms.soo.nonconvex.brkga import BRKGA
from pymoo.algorithms.soo.nonconvex.de import DE
from pymoo.algorithms.soo.nonconvex.es import ES
from pymoo.algorithms.soo.nonconvex.g3pcx import G3PCX
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.algorithms.soo.nonconvex.nelder import NelderMead
from pymoo.algorithms.soo.nonconvex.pso import PSO
from pymoo.core.algorithm import Algorithm
from pymoo.core.crossover import Crossover
from pymoo.core.evaluator import Evaluator
from pymoo.core.mixed import MixedVariableGA
from pymoo.core.mutation import Mutation
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.sampling import Sampling
from pymoo.core.variable import Choice, Integer, Real
from pymoo.operators.crossover.nox import NoCrossover
from pymoo.operators.crossover.ox import OrderCrossover
from pymoo.operators.crossover.pntx import TwoPointCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.operators.mutation.inversion import InversionMutation
from pymoo.operators.sampling.rnd import BinaryRandomSampling, PermutationRandomSampling
from pymoo.operators.survival.rank_and_crowding import RankAndCrowding
from pymoo.optimize import minimize

VARIANTS = ("screening", "reusing", "inner model", "memetic", "climbing", "wrapper", "stale")
VARIANTS += ("indexed",)


@dataclass
class Account:
    calls: list = field(default_factory=list)
    populations: list = field(default_factory=list)
    is_reporting: bool = False


#: Problems and algorithms get copied, so they know their account by its number.
ACCOUNTS = []
current = threading.local()


@contextlib.contextmanager
def reporting():
    account = ACCOUNTS[current.number]
    account.is_reporting = True
    yield
    account.is_reporting = False


class Route:
    def __init__(self, stops):
        self.stops = stops


def key(genome):
    """A genome as numbers, whether it comes from the program or from the store."""
    if isinstance(genome, dict):
        return float(genome["r"]), float(genome["n"]), float(genome["c"] == "a")
    if isinstance(first := genome[0], Route | dict):
        return tuple(map(float, first.stops if isinstance(first, Route) else first["stops"]))
    return tuple(map(float, genome))


def in_a_pool(function, genomes):
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(function, genomes))


class Bowl(Problem):
    def __init__(self, number, **options):
        super().__init__(**options)
        self.number = number

    def function(self, genome):
        x = np.array(key(genome))
        f = tuple(float((x - k) ** 2 @ np.arange(1, len(x) + 1)) for k in range(self.n_obj))
        account = ACCOUNTS[current.number if self.number is None else self.number]
        if not account.is_reporting:
            account.calls.append((key(genome), f))
        return f, [0.5 - x[0]] * self.n_ieq_constr

    def _evaluate(self, x, out):
        results = self.function(x) if self.elementwise else zip(*map(self.function, x), strict=True)
        out["F"], out["G"] = map(np.array, results)

    def bare(self):
        return Problem(self.n_var, self.n_obj, self.n_ieq_constr)


class Model(Problem):
    """It flatters every genome."""

    def __init__(self, of):
        super().__init__(of.n_var, of.n_obj, of.n_ieq_constr, xl=of.xl, xu=of.xu)

    def _evaluate(self, x, out):
        out["F"] = np.abs(x[:, : self.n_obj]) - 100
        out["G"] = np.zeros((len(x), self.n_ieq_constr))


def make_problem(program, number):
    options = {"n_obj": program.n_obj, "n_ieq_constr": program.n_constraints}
    options["elementwise"] = program.style != "vectorised"
    if program.style == "pool":
        options["elementwise_runner"] = in_a_pool
    if program.genome == "mixed":
        choice = Choice(options=["a", "b"])
        return Bowl(
            number,
            vars={"r": Real(bounds=(-2, 2)), "n": Integer(bounds=(0, 9)), "c": choice},
            **options,
        )
    n_var = {"real": 3, "object": 1}.get(program.genome, 9)
    return Bowl(number, n_var=n_var, xl=-3, xu=9, **options)


class Blend(Crossover):
    def __init__(self):
        super().__init__(2, 1, prob=0.8)

    def _do(self, problem, X, **kwargs):
        return 0.7 * X[:1] + 0.3 * X[1:]


class Shift(Mutation):
    def __init__(self):
        super().__init__(prob=0.6)

    def _do(self, problem, X, **kwargs):
        return X + 0.01


class Climb(Mutation):
    def _do(self, problem, X, **kwargs):
        tried = X * 0.9
        before, after = (problem.evaluate(x, return_values_of=["F"])[:, :1] for x in (X, tried))
        return np.where(after < before, tried, X)


class Routes(Sampling):
    def _do(self, problem, n_samples, **kwargs):
        rng = ACCOUNTS[current.number].rng
        return np.array(
            [[Route(rng.random(rng.integers(2, 5)).tolist())] for _ in range(n_samples)]
        )


class Join(Crossover):
    def _do(self, problem, X, **kwargs):
        pairs = zip(X[0, :, 0], X[1, :, 0], strict=True)
        return np.array([[[Route(a.stops[:2] + b.stops[2:])] for a, b in pairs]])


class Detour(Mutation):
    def _do(self, problem, X, **kwargs):
        for (route,) in X:
            route.stops[-1] *= 0.75
        return X


class Caching(Evaluator):
    def __init__(self):
        super().__init__()
        self.cache = {}

    def _eval(self, problem, pop, evaluate_values_of, **kwargs):
        for each in pop:
            if (genes := key(each.X)) not in self.cache:
                super()._eval(problem, Population.create(each), evaluate_values_of, **kwargs)
                self.cache[genes] = each.F, each.G
            each.F, each.G = (values.copy() for values in self.cache[genes])
            each.evaluated.update("FGH")


class Counting(Evaluator):
    def eval(self, problem, pop, **kwargs):
        for each in (each for each in pop if not each.evaluated):
            out = problem.evaluate(Population.create(each).get("X"), return_as_dictionary=True)
            each.set_by_dict(**{name: values[0] for name, values in out.items()})
            each.evaluated.update("FGH")
            self.n_eval += 1
        return pop


class Varied:
    """Changes how a genetic algorithm breeds."""

    variant = None

    def _infill(self):
        problem, model = self.problem, Model(self.problem)
        if self.variant == "indexed":
            pairs = ACCOUNTS[current.number].rng.integers(len(self.pop), size=(self.pop_size, 2))
            return Shift()(problem, Blend().do(problem, self.pop, pairs))
        if self.variant == "inner model":
            inner = NSGA2(self.pop_size, sampling=self.pop.get("X"))
            return Population.new(X=minimize(model, inner, ("n_gen", 3), seed=1).pop.get("X")[:4])
        children = super()._infill()
        if self.variant == "memetic" and children is not None:
            inner = NSGA2(4, sampling=children.get("X")[:4])
            return Population.merge(children, minimize(problem, inner, ("n_gen", 2), seed=1).opt)
        if self.variant in ("screening", "reusing") and children is not None:
            Evaluator().eval(model, children)
            children = children[np.argsort(children.get("F")[:, 0])[:4]]
            if self.variant == "screening":
                return Population.new(X=children.get("X"))
            children.apply(lambda each: (each.evaluated.clear(), each.set("CV", None)))
        return children


class VariedGA(Varied, GA):
    pass


class VariedNSGA2(Varied, NSGA2):
    pass


class Wrapper(Algorithm):
    def __init__(self, inner):
        super().__init__(evaluator=inner.evaluator)
        self.inner = inner

    def _setup(self, problem, **kwargs):
        self.inner.setup(problem, seed=self.seed)

    def _infill(self):
        return self.inner.infill()

    def _advance(self, infills=None, **kwargs):
        self.inner.advance(infills=infills)

    def _set_optimum(self):
        self.opt = self.inner.opt

    _initialize_infill, _initialize_advance = _infill, _advance


def make_algorithm(program, first):
    size = program.size
    if program.kind != "GA":
        directions = np.column_stack([np.linspace(0, 1, size), np.linspace(1, 0, size)])
        return {
            "DE": lambda: DE(size),
            "PSO": lambda: PSO(size),
            "ES": lambda: ES(n_offsprings=2 * size, pop_size=size // 2),
            "G3PCX": lambda: G3PCX(size),
            "BRKGA": lambda: BRKGA(3, size, 2),
            "NelderMead": NelderMead,
            "SMSEMOA": lambda: SMSEMOA(size),
            "SPEA2": lambda: SPEA2(size),
            "MOEAD": lambda: MOEAD(directions, 4),
            "DNSGA2": lambda: DNSGA2(pop_size=size),
        }[program.kind]()
    options = {"evaluator": program.evaluator and program.evaluator()}
    if program.genome == "mixed":
        survival = {"survival": RankAndCrowding()} if program.n_obj > 1 else {}
        return MixedVariableGA(size, **survival, **options)
    operators = {
        "real": (None, Blend(), Climb() if program.variant == "climbing" else Shift()),
        "bit": (BinaryRandomSampling(), TwoPointCrossover(), BitflipMutation()),
        "order": (PermutationRandomSampling(), OrderCrossover(), InversionMutation()),
        "object": (Routes(), Join(2, 1, prob=1.0), Detour()),
    }[program.genome]
    options |= dict(zip(("sampling", "crossover", "mutation"), operators, strict=True))
    if program.genome == "real":
        options.pop("sampling") if first is None else options.update(sampling=first)
    if program.variant == "stale":
        options["crossover"] = NoCrossover()
    has_duplicates = program.evaluator or program.variant == "stale" or program.genome == "object"
    kind = VariedGA if program.n_obj == 1 else VariedNSGA2
    algorithm = kind(size, eliminate_duplicates=not has_duplicates, **options)
    algorithm.variant = program.variant
    return Wrapper(algorithm) if program.variant == "wrapper" else algorithm
