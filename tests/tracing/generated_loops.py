"""Hand-written optimisers in many styles. Each program keeps its own account of what it did."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

import evotrace


def rastrigin(x):
    x = np.asarray(x, float)
    return float(np.sum(x * x + 10 - 10 * np.cos(2 * np.pi * x)))


def sphere(x):
    return float(np.sum(np.square(x)))


def zeros(bits):
    return float(len(bits) - np.sum(bits))


def tour(order):
    return float(np.abs(np.diff(order)).sum())


def tournament(rng, y, count):
    rivals = rng.integers(len(y), size=(count, 3))
    return rivals[np.arange(count), y[rivals].argmin(axis=1)]


def best_of(size, *groups):
    x, y = (np.concatenate(parts) for parts in zip(*groups, strict=True))
    keep = np.argsort(y, kind="stable")[:size]
    return x[keep], y[keep]


def generational(rng, x, y, score, memory):
    children = x[tournament(rng, y, len(x))] + rng.normal(0, 0.15, x.shape)
    return children, score(children)


def comma(rng, x, y, score, memory):
    children = np.repeat(x, 3, axis=0) + rng.normal(0, 0.2, (3 * len(x), x.shape[1]))
    return best_of(len(x), (children, score(children)))


def plus(rng, x, y, score, memory):
    children = x + rng.normal(0, 0.3, x.shape)
    return best_of(len(x), (x, y), (children, score(children)))


def immigrants(rng, x, y, score, memory):
    strangers = rng.uniform(-5, 5, (len(x) // 4, x.shape[1]))
    x, y = plus(rng, x, y, score, memory)
    kept = len(x) - len(strangers)
    return np.vstack([x[:kept], strangers]), np.append(y[:kept], score(strangers))


def differential(rng, x, y, score, memory):
    a, b, c = (x[rng.permutation(len(x))] for _ in range(3))
    trials = np.where(rng.random(x.shape) < 0.5, a + 0.5 * (b - c), x)
    values = score(trials)
    return np.where((values < y)[:, None], trials, x), np.minimum(values, y)


def swarm(rng, x, y, score, memory):
    speed, own, own_y = memory.get("swarm", (0 * x, x, y))
    own, own_y = np.where((y < own_y)[:, None], x, own), np.minimum(y, own_y)
    pulls = rng.random(x.shape) * (own - x) + rng.random(x.shape) * (own[own_y.argmin()] - x)
    memory["swarm"] = (speed := 0.6 * speed + 1.4 * pulls), own, own_y
    return x + speed, score(x + speed)


def distribution(rng, x, y, score, memory):
    elite = x[np.argsort(y)[: len(x) // 3]]
    children = rng.normal(elite.mean(axis=0), elite.std(axis=0) + 0.01, x.shape)
    return children, score(children)


def annealing(rng, x, y, score, memory):
    trial = x + rng.normal(0, 0.2, x.shape)
    value = score(trial)
    return (trial, value) if value[0] - y[0] < rng.exponential(0.3) else (x, y)


def bit_flips(rng, x, y, score, memory):
    a, b = (x[tournament(rng, y, len(x))] for _ in range(2))
    children = np.where(rng.random(x.shape) < 0.5, a, b) ^ (rng.random(x.shape) < 0.02)
    return children, score(children)


def inversions(rng, x, y, score, memory):
    children = x[tournament(rng, y, len(x))]
    for child in children:
        start, end = np.sort(rng.integers(len(child), size=2))
        child[start:end] = child[start:end][::-1].copy()
    return best_of(len(x), best_of(1, (x, y)), (children, score(children)))


STEPS = (generational, comma, plus, immigrants, differential, swarm, distribution, annealing)
STEPS += (bit_flips, inversions)


@dataclass
class Account:
    calls: int = 0
    populations: list = field(default_factory=list)


class Program:
    def __init__(self, seed):
        self.seed, rng = seed, np.random.default_rng(seed)

        def pick(*options):
            return options[rng.integers(len(options))]

        self.step = pick(*STEPS)
        self.size = 1 if self.step is annealing else pick(12, 20, 40)
        self.size = pick(self.size, 1) if self.step is plus else self.size
        self.generations = pick(15, 30) * (8 if self.size == 1 else 1)
        self.width = pick(5, 12)
        self.cost = {bit_flips: zeros, inversions: tour}.get(self.step, pick(sphere, rastrigin))
        self.cost = sphere if self.size == 1 else self.cost
        self.sign = pick(1, -1)
        self.recorded_by = pick("log", "objective", "both")
        self.n_seeds = pick(1, 2, 3)
        self.has_one_site = pick(False, True)
        self.scheduling = pick("in turn", "in turn", "pool", "threads")
        self.growth = pick(1, 1, 2) if self.size > 1 else 1
        self.container = pick(np.array, np.ndarray.tolist, lambda x: list(map(tuple, x)))
        self.is_cached = pick(False, False, True)

    def __repr__(self):
        return str({name: getattr(value, "__name__", value) for name, value in vars(self).items()})

    def run(self, store):
        def fitness(x):
            return self.sign * self.cost(x)

        self.fitness = fitness if self.recorded_by == "log" else evotrace.objective(fitness)
        accounts = [Account() for _ in range(self.n_seeds)]
        jobs = list(enumerate(accounts))
        with evotrace.trace(store, maximize=self.sign < 0):
            if self.scheduling == "pool":
                with ThreadPoolExecutor(2) as pool:
                    list(pool.map(self.search, jobs))
            elif self.scheduling == "threads":
                threads = [threading.Thread(target=self.search, args=(job,)) for job in jobs]
                for act in (threading.Thread.start, threading.Thread.join):
                    list(map(act, threads))
            else:
                for job in jobs:
                    self.search(job)
        return accounts

    def search(self, job):
        number, account = job
        rng, memory, cache = np.random.default_rng([self.seed, number]), {}, {}

        def score(x):
            for genome in x:
                if not self.is_cached or genome.tobytes() not in cache:
                    account.calls += 1
                    cache[genome.tobytes()] = self.sign * self.fitness(genome)
            return np.array([cache[genome.tobytes()] for genome in x])

        def report(x, y):
            account.populations.append(sorted(map(tuple, x.tolist())))
            if self.recorded_by != "objective":
                calls = account.calls if self.recorded_by == "log" else None
                evotrace.log(self.container(x), self.sign * y, evaluations=calls)

        x, y = self.founders(rng, self.size * self.growth**number), None
        if not self.has_one_site:
            report(x, y := score(x))
        for _ in range(self.generations):
            x, y = (x, score(x)) if y is None else self.step(rng, x, y, score, memory)
            report(x, y)

    def founders(self, rng, size):
        if self.step is bit_flips:
            return rng.random((size, 8 * self.width)) < 0.5
        if self.step is inversions:
            return np.array([rng.permutation(3 * self.width) for _ in range(size)])
        return rng.uniform(-5, 5, (size, self.width))


def judge(seed, store):
    """Whether the record is true, and the codes of its caveats."""
    program = Program(seed)
    accounts, runs = program.run(store), evotrace.open_runs(store)
    has_populations = program.recorded_by != "objective"
    expected = [(each.calls, each.populations if has_populations else []) for each in accounts]
    recorded = [
        (
            run.n_evaluations,
            [
                sorted(map(tuple, run.genomes[run.population(g)].tolist()))
                for g in range(run.n_generations)
            ],
        )
        for run in runs
    ]
    return sorted(expected) == sorted(recorded), {c.code for run in runs for c in run.caveats}
