"""pymoo programs in many styles. Each keeps its own account of what it did."""

import copy
import threading
from concurrent.futures import ThreadPoolExecutor

import dill
import numpy as np
from parts_pymoo import (
    ACCOUNTS,
    VARIANTS,
    Account,
    Caching,
    Counting,
    current,
    key,
    make_algorithm,
    make_problem,
    reporting,
)
from pymoo.core.evaluator import Evaluator
from pymoo.core.population import Population
from pymoo.optimize import minimize
from pymoo.problems.static import StaticProblem
from pymoo.termination import get_termination

import evotrace
from evotrace.model import Mark, Parentage

WAYS_TO_TELL = ("evaluator", "own evaluator", "direct", "static", "function", "copies", "in pieces")


class Program:
    def __init__(self, seed):
        self.seed, rng = seed, np.random.default_rng(seed)

        def pick(*options):
            return options[rng.integers(len(options))]

        self.genome = pick("real", "real", "real", "bit", "order", "mixed", "object")
        self.n_obj, self.n_constraints = pick((1, 0), (1, 0), (1, 1), (2, 0), (2, 1))
        others = ("DE", "PSO", "ES", "G3PCX", "BRKGA", "NelderMead")
        if self.n_obj == 2:
            others = ("SMSEMOA", "SPEA2") + ("MOEAD", "DNSGA2") * (not self.n_constraints)
        self.kind = pick("GA", pick(*others)) if self.genome == "real" else "GA"
        is_flexible = self.kind == "GA" and self.genome == "real"
        self.variant = pick("plain", *VARIANTS) if is_flexible else "plain"
        self.style = pick("vectorised", "elementwise", "pool")
        self.size, self.generations = pick(8, 14), pick(5, 8)
        self.driver = pick("minimize", "next", "tell", "tell", "chunks", "copies", "checkpoint")
        if self.kind in ("NelderMead", "G3PCX", "MOEAD", "DNSGA2"):  # they step one by one
            self.driver = pick("minimize", "next", "chunks" if "M" not in self.kind else "next")
        self.telling = pick(*WAYS_TO_TELL, "evaluator", "static")
        if self.variant != "plain":  # these call the problem themselves, or hand out members
            self.telling = pick("evaluator", "own evaluator")
        self.predicts = is_flexible and self.variant == "plain" and pick(False, False, True)
        self.evaluator = pick(None, None, None, Caching, Counting) if self.kind == "GA" else None
        self.meddling = pick(None, None, "plot", "validate", "immigrate", "edit")
        if not is_flexible or self.variant == "wrapper":
            self.meddling = pick(None, "plot", "validate")
        self.meddles_in = pick("callback", "loop")
        self.first = pick(None, None, "evaluator", "static") if is_flexible else None
        self.scoring = pick(None, "direct", "evaluator")
        self.n_seeds = pick(1, 2, 3)
        self.scheduling = pick("in turn", "in turn", "interleaved", "pool", "threads")
        self.shares_problem = self.style != "pool" and pick(False, True)
        self.saves_history = self.kind == "GA" and pick(False, False, False, True)
        if self.driver == "tell" and self.telling == "function":
            self.first, self.predicts = None, False
            self.meddling = pick(None, "plot")

    def __repr__(self):
        return str(vars(self))

    def run(self, store):
        ACCOUNTS[:] = [Account() for _ in range(self.n_seeds)]
        shared = make_problem(self, None) if self.shares_problem else None
        jobs = [self.search(k, shared or make_problem(self, k)) for k in range(self.n_seeds)]
        with evotrace.trace(store):
            if self.scheduling == "pool":
                with ThreadPoolExecutor(2) as pool:
                    list(pool.map(list, jobs))
            elif self.scheduling == "threads":
                threads = [threading.Thread(target=list, args=(job,)) for job in jobs]
                for act in (threading.Thread.start, threading.Thread.join):
                    list(map(act, threads))
            elif self.scheduling == "interleaved":
                while jobs := [job for job in jobs if next(job, None)]:
                    pass
            else:
                list(map(list, jobs))
        return list(ACCOUNTS)

    def search(self, number, problem):
        """One optimisation, which yields wherever another may take a turn."""
        steps = self.steps(number, problem)
        while True:
            current.number = number
            if not next(steps, None):
                return
            yield True

    def steps(self, number, problem):
        account = ACCOUNTS[number]
        account.rng = np.random.default_rng([self.seed, number])
        algorithm = make_algorithm(self, self.first_population(problem, account.rng))
        options = {"seed": number + 1, "callback": Callback(self)}
        options["save_history"] = self.saves_history
        limits = [self.generations]
        if self.driver in ("chunks", "copies", "checkpoint"):
            limits = [2, 4, self.generations]
        if self.driver in ("next", "tell"):
            algorithm.setup(problem, termination=("n_gen", self.generations), **options)
            while algorithm.has_next() if number else len(account.populations) < self.generations:
                seen = len(account.populations)
                yield from (
                    self.ask_and_tell(algorithm)
                    if self.driver == "tell"
                    else [algorithm.next() or 1]
                )
                if self.meddles_in == "loop" and len(account.populations) > seen:
                    self.meddle(algorithm)
        else:
            for limit in limits:
                if limit == limits[0]:
                    algorithm = minimize(problem, algorithm, ("n_gen", limit), **options).algorithm
                else:
                    if self.driver == "checkpoint":
                        algorithm = dill.loads(dill.dumps(algorithm))
                    algorithm.termination = get_termination("n_gen", limit)
                    is_copied = self.driver == "copies"
                    algorithm = minimize(problem, algorithm, copy_algorithm=is_copied).algorithm
                yield True
        with reporting():
            if self.scoring == "direct":
                problem.evaluate(algorithm.opt.get("X"))
            elif self.scoring and self.variant != "stale" and self.meddling != "edit":
                Evaluator().eval(problem, Population.new(X=algorithm.opt.get("X")))

    def first_population(self, problem, rng):
        if self.first is None:
            return None
        pop = Population.new(X=rng.uniform(-2, 2, (self.size, problem.n_var)))
        tell_values(problem, pop, self.first)
        return pop

    def ask_and_tell(self, algorithm):
        problem, pop = algorithm.problem, algorithm.ask()
        yield True
        if pop is not None and self.telling == "copies":
            pop = copy.deepcopy(pop)
        new = Population.create(
            *(each for each in (() if pop is None else pop) if not each.evaluated)
        )
        if self.predicts and algorithm.is_initialized:
            new.set("F", np.full((len(new), self.n_obj), -1.0))
            new.set("G", np.zeros((len(new), self.n_constraints)))
            new = new[:3]
        if len(new) and self.telling == "own evaluator":
            algorithm.evaluator.eval(problem, new)
        elif len(new):
            tell_values(problem, new, self.telling)
        yield True
        algorithm.tell(infills=pop)

    def meddle(self, algorithm):
        problem, pop, rng = algorithm.problem, algorithm.pop, ACCOUNTS[current.number].rng
        is_last = len(ACCOUNTS[current.number].populations) >= self.generations
        if self.meddling == "plot":
            with reporting():
                problem.evaluate(pop.get("X")[:3])
        elif self.meddling == "validate":
            with reporting():
                Evaluator().eval(problem, Population.new(X=pop.get("X")[:2]))
        elif self.meddling == "immigrate" and not is_last:
            newcomers = Population.new(X=rng.uniform(-2, 2, (3, problem.n_var)))
            tell_values(problem, newcomers, rng.choice(["evaluator", "direct"]))
            newcomers[0].data = dict(pop[-1].data)
            pop[-1] = newcomers[0]
        elif self.meddling == "edit" and not is_last:
            pop[-1].X = pop[-1].X + 0.125


class Callback:
    def __init__(self, program):
        self.program = program

    def __call__(self, algorithm):
        if self.program.meddles_in == "callback":
            self.program.meddle(algorithm)
        pop = getattr(algorithm, "inner", algorithm).pop
        account = ACCOUNTS[current.number]
        account.populations.append(sorted(key(each.X) for each in pop))
        account.n_feasible = int(pop.get("feas").sum())


def tell_values(problem, pop, way):
    if way in ("evaluator", "copies"):
        Evaluator().eval(problem, pop)
    elif way == "in pieces":
        for k in reversed(range(len(pop))):
            tell_values(problem, pop[k : k + 1], "direct")
    elif way == "function":
        f, g = zip(*map(problem.function, pop.get("X")), strict=True)
        pop.set("F", np.array(f), "G", np.array(g))
    else:
        out = problem.evaluate(pop.get("X"), return_as_dictionary=True)
        if way == "direct":
            pop.set(**out)
        else:
            Evaluator().eval(StaticProblem(problem.bare(), **out), pop)


def recorded(run):
    genomes = [key(run.genomes[row]) for row in range(len(run))]
    calls = [(genomes[row], tuple(run.fitness[row])) for row in np.flatnonzero(run.evaluated)]
    generations = map(run.population, range(run.n_generations))
    return sorted(calls), [sorted(genomes[row] for row in members) for members in generations]


def has_true_parents(run, program):
    """The children of Blend and Shift are a formula of their parents."""
    if program.kind != "GA":
        return True
    rows = np.flatnonzero((run.born > 0) & ~run.marked(Mark.STALE))
    is_bred = np.isin(run.parentage[rows], (Parentage.EXACT, Parentage.PARTIAL))
    has_strangers = program.meddling == "immigrate" or program.variant in ("memetic", "climbing")
    is_rebuilt = program.telling == "copies" or program.variant == "screening"
    has_twins = is_rebuilt and (program.genome != "real" or program.evaluator)
    if not (has_strangers or has_twins or program.variant == "inner model" or is_bred.all()):
        return False
    if program.genome != "real" or program.variant in ("memetic", "climbing", "inner model"):
        return True
    for row in rows[is_bred]:
        parents, names = run.genomes[run.parents(row)], run.operators(row)
        child = 0.7 * parents[0] + 0.3 * parents[-1] if "Blend" in names else parents[0]
        if not np.allclose(run.genomes[row], child + 0.01 * names.count("Shift")):
            return False
    return True


def judge(seed, store):
    """How the record differs from the program's account, and the codes of its caveats."""
    program = Program(seed)
    accounts, runs = program.run(store), evotrace.open_runs(store)
    runs.sort(key=lambda run: run.tags.get("seed", 0))
    caveats = {caveat.code for run in runs for caveat in run.caveats}
    if len(runs) != len(accounts):
        return {"runs"}, caveats
    differences = set()
    for run, account in zip(runs, accounts, strict=True):
        calls, populations = recorded(run)
        checks = {
            "calls": calls == sorted(account.calls),
            "populations": populations == account.populations,
            "parents": has_true_parents(run, program),
            "best": program.n_constraints
            or program.n_obj > 1
            or run.fitness[run.best(), 0] == min(f for _, (f,) in account.calls),
            "feasible": program.predicts
            or (run.violation[run.population(-1)] == 0).sum() == account.n_feasible,
            "status": run.status == "finished",
        }
        differences |= {name for name, holds in checks.items() if not holds}
    return differences, caveats
