"""Recorded parents against operators whose child is a known formula of its parents."""

from unittest import mock

import numpy as np
import pytest
from pymoo.algorithms.moo.ctaea import CTAEA
from pymoo.algorithms.moo.dnsga2 import DNSGA2
from pymoo.algorithms.moo.moead import MOEAD, ParallelMOEAD
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.moo.nsga3 import NSGA3
from pymoo.algorithms.moo.rvea import RVEA
from pymoo.algorithms.moo.sms import SMSEMOA
from pymoo.algorithms.moo.spea2 import SPEA2
from pymoo.algorithms.soo.nonconvex.brkga import BRKGA
from pymoo.algorithms.soo.nonconvex.de import DE
from pymoo.algorithms.soo.nonconvex.es import ES
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.algorithms.soo.nonconvex.isres import ISRES
from pymoo.algorithms.soo.nonconvex.pso import PSO
from pymoo.algorithms.soo.nonconvex.pso_ep import EPPSO, Swarm
from pymoo.algorithms.soo.nonconvex.sres import SRES
from pymoo.core.crossover import Crossover
from pymoo.core.mixed import MixedVariableGA, MixedVariableMating
from pymoo.core.mutation import Mutation
from pymoo.core.population import Population
from pymoo.core.problem import ElementwiseProblem, Problem
from pymoo.core.repair import Repair
from pymoo.core.sampling import Sampling
from pymoo.core.variable import Choice, Integer, Real
from pymoo.operators.control import NoParameterControl
from pymoo.operators.mutation.nom import NoMutation

import evotrace
from evotrace.model import Parentage

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")

DIRECTIONS = np.column_stack([np.linspace(0, 1, 12), np.linspace(1, 0, 12)])


class Bowls(Problem):
    """The box is so wide that no bound interferes with a formula."""

    def __init__(self, n_obj=1):
        super().__init__(n_var=3, n_obj=n_obj, xl=-1e6, xu=1e6)

    def _evaluate(self, x, out):
        out["F"] = ((x[:, :, None] - np.arange(self.n_obj)) ** 2).sum(axis=1)


class NearZero(Sampling):
    def _do(self, problem, n_samples, random_state=np.random, **kwargs):
        return random_state.uniform(-2, 2, (n_samples, problem.n_var))


class Blend(Crossover):
    def __init__(self, n_offsprings=2):
        super().__init__(2, n_offsprings, prob=0.7)

    def _do(self, problem, X, **kwargs):
        return np.array([0.7 * X[0] + 0.4 * X[1] + 0.01] * self.n_offsprings)


class Shrink(Mutation):
    def __init__(self):
        super().__init__(prob=0.5)

    def _do(self, problem, X, **kwargs):
        return 0.9 * X


class Cap(Repair):
    def _do(self, problem, X, **kwargs):
        return np.minimum(X, 0.8)


class Steady(np.random.Generator):
    """Chooses individuals at random, but its weights are constants."""

    def random(self, size=None):
        return 0.25 if size is None else np.full(size, 0.25)

    def normal(self, size=None):
        return np.zeros(size)


def newer(module, name):
    """A class that pymoo 0.6.1 lacks."""
    found = getattr(pytest.importorskip(f"pymoo.{module}"), name, None)
    return found or pytest.skip(f"this pymoo has no {name}")


def record(store, algorithm, problem, *, steady=False):
    with evotrace.trace(store):
        algorithm.setup(problem, termination=("n_gen", 7), seed=1)
        algorithm.next()
        if steady:
            algorithm.random_state = generator = Steady(np.random.PCG64(1))
            with mock.patch.multiple(np.random, random=generator.random, normal=generator.normal):
                algorithm.run()  # pymoo 0.6.1 draws from the global generator
        algorithm.run()
    (run,) = evotrace.open_runs(store)
    assert len(run) == algorithm.evaluator.n_eval
    assert run.n_generations == 7
    return run


def check(run, formula):
    """Rebuild every child; returns the operator chains that occurred."""
    x = np.asarray(run.genomes)
    children = np.flatnonzero(run.born > 0)
    assert len(children) > 50
    assert (run.parentage[children] == Parentage.EXACT).all()
    for i in children:
        np.testing.assert_allclose(x[i], formula(x[run.parents(i)], i), atol=1e-9)
    return {tuple(run.operators(i)) for i in children}


def replay(run):
    def formula(parents, i):
        names = run.operators(i)
        assert len(parents) == (2 if "Blend" in names else 1)
        x = 0.7 * parents[0] + 0.4 * parents[1] + 0.01 if "Blend" in names else parents[0]
        x = 0.9 * x if "Shrink" in names else x
        return np.minimum(x, 0.8) if "Cap" in names else x

    return formula


@pytest.mark.parametrize("n_offsprings", [1, 2, 3])
def test_the_operator_chain_rebuilds_each_child(store, n_offsprings):
    algorithm = GA(30, NearZero(), crossover=Blend(n_offsprings), mutation=Shrink(), repair=Cap())
    run = record(store, algorithm, Bowls())
    assert check(run, replay(run)) >= {
        ("Blend",),
        ("Shrink",),
        ("Blend", "Shrink"),
        ("Blend", "Cap"),
    }


@pytest.mark.parametrize(
    "kind", [NSGA2, SMSEMOA, SPEA2, NSGA3, RVEA, CTAEA, MOEAD, ParallelMOEAD, DNSGA2]
)
def test_multi_objective_genetic_algorithms(store, kind):
    is_plain = kind in (NSGA2, SMSEMOA, SPEA2, DNSGA2)
    size = {"pop_size": 12} if is_plain else {"ref_dirs": DIRECTIONS}
    algorithm = kind(sampling=NearZero(), crossover=Blend(), mutation=Shrink(), **size)
    run = record(store, algorithm, Bowls(2))
    assert ("Blend", "Shrink") in check(run, replay(run))
    np.testing.assert_array_equal(run.genomes[run.population(6)], algorithm.pop.get("X"))


def test_a_crossover_that_reproduces_its_parents_is_still_a_crossover(store):
    class Idle(Crossover):
        def _do(self, problem, X, **kwargs):
            return X

    algorithm = GA(40, crossover=Idle(2, 2, prob=0.5), eliminate_duplicates=False)
    run = record(store, algorithm, Bowls())
    assert 0.35 < np.mean(["Idle" in run.operators(i) for i in range(40, len(run))]) < 0.65


def test_members_rebuilt_after_a_change_descend_from_their_originals(store):
    operators = {"sampling": NearZero(), "crossover": Blend(), "mutation": Shrink()}
    run = record(store, DNSGA2(pop_size=12, eps=-1, version="B", **operators), Bowls(2))
    assert {(), ("Shrink",)} <= check(run, replay(run))


def test_operators_that_override_do(store):
    class Shrink(Mutation):
        def do(self, problem, pop, **kwargs):
            for individual in pop[::2]:
                individual.X *= 0.9
            return pop

    run = record(store, GA(12, NearZero(), crossover=Blend(), mutation=Shrink()), Bowls())
    assert {("Blend",), ("Blend", "Shrink")} <= check(run, replay(run))


def test_parents_are_not_guessed_for_a_crossover_with_its_own_layout(store):
    class Mean(Crossover):
        def do(self, problem, pop, **kwargs):
            return Population.new(X=np.array([(a.X + b.X) / 2 + 0.1 for b, a in pop[::-1]]))

    run = record(store, GA(12, NearZero(), crossover=Mean(2, 1), mutation=Shrink()), Bowls())
    assert all(run.operators(i)[0] == "Mean" for i in range(12, len(run)))
    assert (run.parentage[12:] == Parentage.UNKNOWN).mean() > 0.9


@pytest.mark.parametrize("join", [np.vstack, lambda pair: np.hstack(pair).reshape(-1, 3)])
def test_a_crossover_that_overrides_do_and_is_given_indices_by_position(store, join):
    class Thirds(Crossover):
        def do(self, problem, pop, parents=None, **kwargs):
            a, b = pop.get("X")[parents.T]
            return Population.new(X=join([(2 * a + b) / 3, (a + 2 * b) / 3]))

    class Own(GA):
        def _infill(self):
            return Thirds(2, 2)(self.problem, self.pop, rng.permutation(30).reshape(-1, 2))

    rng = np.random.default_rng(0)
    run = record(store, Own(30, NearZero()), Bowls())
    children = np.flatnonzero((run.born > 0) & (run.parentage == Parentage.EXACT))
    assert len(children) == 180
    for i in children:
        a, b = run.genomes[run.parents(i)]
        assert any(np.allclose(run.genomes[i], (a + b + x) / 3) for x in (a, b))


@pytest.mark.parametrize("variant", ["rand/1", "best/1", "rand/2", "target-to-best/1"])
def test_differential_evolution(store, variant):
    algorithm = DE(12, sampling=NearZero(), variant=f"DE/{variant}/line", CR=0.8, prob_mut=0.0)

    def formula(p, _):
        donor = p[1] + 0.5 * (p[2::2] - p[3::2]).sum(axis=0)
        return p[0] + 0.25 * 0.8 * (donor - p[0])

    assert check(record(store, algorithm, Bowls(), steady=True), formula) == {("DE",)}


@pytest.mark.parametrize("name", ["NSDE", "GDE3"])
def test_multi_objective_differential_evolution(store, name):
    kind = newer(f"algorithms.moo.{name.lower()}", name)
    algorithm = kind(12, sampling=NearZero(), CR=1.0, F=0.5, gamma=None)
    check(record(store, algorithm, Bowls(2)), lambda p, _: p[1] + 0.5 * (p[2] - p[3]))


def test_differential_mutation_as_a_crossover(store):
    algorithm = GA(
        12,
        NearZero(),
        crossover=newer("operators.crossover.dex", "DEM")(F=0.5, gamma=None),
        mutation=NoMutation(),
    )
    check(record(store, algorithm, Bowls()), lambda p, _: p[0] + 0.5 * (p[1] - p[2]))


def flight(p, _):
    return p[0] + 0.25 * (2.0 * (p[1] - p[0]) + 7.0 * (p[2] - p[0]))


def test_particle_swarm(store):
    algorithm = PSO(12, NearZero(), w=0.0, c1=2.0, c2=7.0, adaptive=False, pertube_best=False)
    check(record(store, algorithm, Bowls(), steady=True), flight)


def test_the_best_particle_is_replaced_by_its_mutant(store):
    algorithm = PSO(12, NearZero(), w=0.0, c1=2.0, c2=7.0, adaptive=False)
    run = record(store, algorithm, Bowls())
    for g in range(1, 7):
        mutants = [i for i in np.flatnonzero(run.born == g) if "PSO" not in run.operators(i)]
        assert [list(run.parents(i)) for i in mutants] == [[run.best(g - 1)]]


def test_neighbourhood_swarm(store):
    swarm = Swarm(w=0.0, c1=2.0, c2=7.0, control=NoParameterControl)
    check(record(store, EPPSO(12, NearZero(), swarm, "ring"), Bowls(), steady=True), flight)


def test_crowding_swarm(store):
    algorithm = newer("algorithms.moo.mopso_cd", "MOPSO_CD")(
        12, w=0.0, c1=2.0, c2=7.0, sampling=NearZero()
    )
    check(record(store, algorithm, Bowls(2), steady=True), flight)


def test_competitive_swarm(store):
    algorithm = newer("algorithms.moo.cmopso", "CMOPSO")(
        12, initial_velocity="zero", mutation_rate=0.0, sampling=NearZero()
    )
    run = record(store, algorithm, Bowls(2), steady=True)

    def formula(p, i):
        earlier = run.parents(run.parents(i)[0])
        velocity = p[0] - run.genomes[earlier[0]] if len(earlier) else 0.0
        return p[0] + 0.25 * velocity + 0.25 * (p[1] - p[0])

    check(run, formula)


@pytest.mark.parametrize("kind", [ES, SRES, ISRES])
def test_evolution_strategies(store, kind):
    algorithm = kind(pop_size=5, n_offsprings=14, sampling=NearZero())
    run = record(store, algorithm, Bowls(), steady=True)
    chains = check(run, lambda p, _: p[0] + 0.85 * (p[1] - p[2]) if len(p) == 3 else p[0])
    assert chains == {("ES differential",), ("ES mutation",)}


def test_newton_raphson(store, monkeypatch):
    def rule(Xb, Xw, Xn, rho, random_state):
        return (rho + 0.1 * Xw,) * 2

    def formula(p, _):
        own, best, worst, a, b = p
        return 0.25 * (0.25 * (best - own + a - b) + 0.1 * worst) + 0.75 * own

    nrbo = pytest.importorskip("pymoo.algorithms.soo.nonconvex.nrbo")
    monkeypatch.setattr(nrbo, "Search_Rule", rule)
    check(record(store, nrbo.NRBO(12, 0.0, NearZero()), Bowls(), steady=True), formula)


def test_biased_random_keys(store):
    run = record(store, BRKGA(n_elites=4, n_offsprings=10, n_mutants=3), Bowls())
    x, later = np.asarray(run.genomes), run.born > 0
    assert (run.parentage[later] == Parentage.SAMPLED).sum() == 3 * 6
    bred = np.flatnonzero(run.parentage == Parentage.EXACT)
    assert len(bred) == later.sum() - 3 * 6
    assert all((x[run.parents(i)] == x[i]).any(axis=0).all() for i in bred)


def test_mixed_variables(store):
    class Mixed(ElementwiseProblem):
        def _evaluate(self, x, out):
            out["F"] = x["r"] ** 2 + x["n"] + (x["c"] is None)

    variables = {
        "r": Real(bounds=(-1, 1)),
        "n": Integer(bounds=(0, 99)),
        "c": Choice(options=["a", None]),
    }
    mating = MixedVariableMating(eliminate_duplicates=None)
    mating.crossover[Real], mating.mutation[Real] = Blend(), Shrink()
    run = record(store, MixedVariableGA(pop_size=15, mating=mating), Mixed(vars=variables))
    blended = 0
    for i in range(15, len(run)):
        child, names = run.genomes[i], run.operators(i)
        r = [run.genomes[int(parent)]["r"] for parent in run.parents(i)]
        options = [0.7 * r[0] + 0.4 * r[1] + 0.01] if "Blend" in names else r
        factor = 0.9 if "Shrink" in names else 1.0
        assert any(child["r"] == pytest.approx(factor * option) for option in options)
        assert run.fitness[i, 0] == child["r"] ** 2 + child["n"] + (child["c"] is None)
        blended += "Blend" in names
    assert blended > 30
