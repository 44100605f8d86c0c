"""DEAP programs in many styles. Each keeps its own account of what it did.

python integrations/generated_deap.py FIRST_SEED COUNT
"""

import array
import copy
import pickle
import random
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from deap import algorithms, base, cma, creator, tools
from deap.tools import cxUniform, mutGaussian, selBest, selTournament

import evotrace
from evotrace.model import Mark, Parentage

N_GENES = 6
BY_FITNESS = attrgetter("fitness")
CONTAINERS = {"list": list, "bits": list, "array": array.array, "numpy": np.ndarray}
for count in (1, 2):
    creator.create(f"Generated{count}", base.Fitness, weights=(-1.0, -0.5)[:count])
    for name, container in CONTAINERS.items():
        fitness = getattr(creator, f"Generated{count}")
        creator.create(f"Generated{name}{count}", container, typecode="d", fitness=fitness)

STYLES = {
    "container": ["list", "list", "bits", "array", "numpy"],
    "loop": [
        *("simple", "simple_in_chunks", "built_in_plus", "built_in_comma", "generational"),
        *("generational", "elite_first", "elite_last", "hall_of_fame", "immigrants", "plus"),
        *("plus", "comma", "nsga2", "pairs", "steady", "differential", "islands", "sampling"),
    ],
    "selection": ["toolbox", "toolbox", "tools", "imported", "by_hand", "sharing"],
    "variation": ["toolbox", "toolbox", "varAnd", "imported", "rewrapped", "inline"],
    "clone": ["toolbox", "toolbox", "deepcopy", "rebuilt", "pickled"],
    "keeping": ["in_place", "rebound", "attribute"],
    "evaluation": [
        *("map", "map", "list", "loop", "everyone", "direct", "threads", "cached", "decoded"),
        *("penalised", "surrogate"),
    ],
    "report": ["none", "none", "both", "both", "logbook", "statistics", "rare", "rescoring"],
    "ending": ["nothing", "best", "returned", "rescoring"],
    "repeats": ["once", "once", "seeds", "sizes", "threads"],
    "founders": ["toolbox", "toolbox", "constructor"],
    "objectives": [1, 1, 1, 2],
}  # fmt: skip
BUILT_IN = ("simple", "simple_in_chunks", "built_in_plus", "built_in_comma", "sampling")


def genes(individual):
    return tuple(map(float, individual))


def cost(x):
    return float(sum((k + 1) * (value - 1.0) ** 2 for k, value in enumerate(genes(x))))


@dataclass
class Truth:
    """One optimisation's calls, populations, cache hits, and children with their parents."""

    calls: list = field(default_factory=list)
    populations: list = field(default_factory=list)
    hits: int = 0
    families: set = field(default_factory=set)
    is_searching: bool = True


class Search:
    """One optimisation, in the styles that it is given."""

    def __init__(self, style, size, steps):
        self.style, self.size, self.steps, self.truth = style, size, steps, Truth()
        self.kind = getattr(creator, f"Generated{style.container}{style.objectives}")
        self.crossed = []
        self.cache, self.logbook, self.stats = {}, None, tools.Statistics(BY_FITNESS)
        self.stats.register("count", len)
        if style.report == "rescoring":
            self.stats = tools.Statistics(self.rescore)
        self.toolbox = box = base.Toolbox()
        box.register("individual", tools.initRepeat, self.kind, self.gene, self.length)
        box.register("population", tools.initRepeat, list, box.individual)
        box.register("evaluate", self.objective)
        box.register("mate", tools.cxUniform, indpb=0.5)
        if style.container == "bits":
            box.register("mutate", tools.mutFlipBit, indpb=0.1)
        else:
            box.register("mutate", tools.mutGaussian, mu=0, sigma=0.5, indpb=0.5)
        box.register("select", tools.selTournament, tournsize=2)
        if style.selection == "sharing":
            box.register("select", shared_tournament)
        box.register("survive", tools.selBest)
        box.register("splice", splice)
        if style.clone in CLONES:
            box.register("clone", CLONES[style.clone])

    @property
    def length(self):
        return 5 * N_GENES if self.style.container == "bits" else N_GENES

    def gene(self):
        return random.randint(0, 1) if self.style.container == "bits" else random.uniform(-5, 5)

    def objective(self, x):
        x = [value / 2 for value in x] if self.style.evaluation == "decoded" else x
        if self.truth.is_searching:
            self.truth.calls.append(genes(x))
        return (cost(x), float(x[0]))[: self.style.objectives]

    def rescore(self, individual):
        self.truth.is_searching = False
        values = self.toolbox.evaluate(individual)
        self.truth.is_searching = True
        return values

    def founders(self, count):
        if self.style.founders == "toolbox":
            return self.toolbox.population(count)
        return [self.kind([self.gene() for _ in range(self.length)]) for _ in range(count)]

    def evaluate(self, group):
        box, how = self.toolbox, self.style.evaluation
        todo = [each for each in group if how == "everyone" or not each.fitness.valid]
        if how in ("map", "everyone", "threads", "list"):
            results = box.map(box.evaluate, todo)
            for each, values in zip(todo, list(results) if how == "list" else results, strict=True):
                each.fitness.values = values
        elif how == "surrogate" and self.truth.populations:
            for each in todo:
                each.fitness.values = (cost(each) + random.random(), 0.0)[: self.style.objectives]
            for each in sorted(todo, key=BY_FITNESS)[len(todo) // 2 :]:
                each.fitness.values = box.evaluate(each)
        else:
            for k in range(len(todo)):
                todo[k].fitness.values = self.score(todo[k])
        return group

    def score(self, individual):
        box, how = self.toolbox, self.style.evaluation
        if how == "direct":
            return self.objective(individual)
        if how == "decoded":
            return box.evaluate([2 * value for value in individual])
        if how == "penalised":
            return [value + 1 for value in box.evaluate(individual)]
        if how != "cached":
            return box.evaluate(individual)
        self.truth.hits += (key := genes(individual)) in self.cache
        if key not in self.cache:
            self.cache[key] = box.evaluate(individual)
        return self.cache[key]

    def select(self, group, count):
        how = self.style.selection
        if how == "by_hand":
            return [max(random.sample(group, 2), key=BY_FITNESS) for _ in range(count)]
        if how in ("tools", "imported"):
            return (tools.selTournament if how == "tools" else selTournament)(group, count, 2)
        return self.toolbox.select(group, count)

    def best(self, group, count):
        how = self.style.selection
        if how == "by_hand":
            return sorted(group, key=BY_FITNESS, reverse=True)[:count]
        return (selBest if how in ("tools", "imported") else self.toolbox.survive)(group, count)

    def vary(self, parents):
        box, how = self.toolbox, self.style.variation
        if how == "varAnd":
            return algorithms.varAnd(parents, box, 0.6, 0.5)
        clone = copy.deepcopy if self.style.clone == "deepcopy" else box.clone
        children = [clone(parent) for parent in parents]
        families = [{genes(parent)} for parent in parents]
        for k in range(1, len(children), 2):
            if random.random() < 0.6:
                a, b = children[k - 1], children[k]
                families[k - 1] = families[k] = families[k - 1] | families[k]
                if how == "rewrapped":
                    children[k - 1 : k + 1] = map(self.kind, box.splice(a, b))
                else:
                    cxUniform(a, b, 0.5) if how == "imported" else box.mate(a, b)
                    del a.fitness.values, b.fitness.values
        # Children that are known by their genes alone may be taken for their twins.
        crossed = [
            (genes(x), frozenset(family)) for x, family in zip(children, families, strict=True)
        ]
        self.crossed += crossed
        for child, (before, family) in zip(children, crossed, strict=True):
            if random.random() < 0.5:
                if how == "inline":
                    k = random.randrange(self.length)
                    child[k] = 1 - child[k] if self.style.container == "bits" else self.gene()
                elif how == "imported" and self.style.container != "bits":
                    mutGaussian(child, 0, 0.5, indpb=0.5)
                else:
                    box.mutate(child)
                del child.fitness.values
            twins = [each for x, each in self.crossed if x == before and how == "rewrapped"]
            self.truth.families.update((genes(child), each) for each in (family, *twins))
        return children

    def report(self, group, step, **labels):
        how = self.style.report
        if how == "statistics":
            self.stats.compile(group)
        elif how == "logbook":
            self.logbook.record(gen=step, **labels)
        elif how in ("both", "rescoring") or (how == "rare" and step % 3 == 0):
            self.logbook.record(gen=step, **labels, **self.stats.compile(group))

    def note(self, *groups):
        self.truth.populations.append(sorted(genes(each) for group in groups for each in group))

    def run(self):
        style = self.style
        with ThreadPoolExecutor(2) as threads:
            if style.evaluation == "threads":
                self.toolbox.register("map", threads.map)
            if style.loop in BUILT_IN:
                last = self.built_in()
            else:
                self.logbook = tools.Logbook() if style.report != "none" else None
                last = self.islands() if style.loop == "islands" else self.by_hand()
        self.truth.is_searching = False
        if style.ending == "best":
            tools.selBest(last, 1)
        elif style.ending == "rescoring":
            for each in last[:3]:
                self.toolbox.evaluate(each)
        return last if style.ending == "returned" else None

    def by_hand(self):
        advance = getattr(self, self.style.loop)
        self.hall = tools.HallOfFame(2, similar=np.array_equal)
        flock = self.evaluate(self.founders(self.size))
        for step in range(self.steps + 1):
            if step and self.style.keeping == "in_place":
                flock[:] = advance(flock)
            elif step and self.style.keeping == "rebound":
                flock = advance(flock)
            elif step:
                flock = self.flock = advance(flock)
            self.note(flock)
            self.report(flock, step)
        return flock

    def generational(self, group):
        return self.evaluate(self.vary(self.select(group, len(group))))

    def elite_first(self, group):
        elite = self.best(group, 2)
        return self.evaluate(elite + self.vary(self.select(group, len(group) - 2)))

    def elite_last(self, group):
        young = self.generational(group)
        return self.best(group, 2) + self.best(young, len(group) - 2)

    def hall_of_fame(self, group):
        self.hall.update(group)
        young = self.evaluate(self.vary(self.select(group, len(group) - len(self.hall))))
        young.extend(self.hall.items)
        return young

    def immigrants(self, group):
        return self.generational(group)[:-3] + self.evaluate(self.founders(3))

    def plus(self, group):
        return self.best(group + self.generational(group), len(group))

    def comma(self, group):
        return self.best(self.evaluate(self.vary(group * 2)), len(group))

    def nsga2(self, group):
        return tools.selNSGA2(group + self.generational(group), len(group))

    def pairs(self, group):
        young = []
        while len(young) < len(group):
            young += self.evaluate(self.vary(self.select(group, 2)))
        return young

    def steady(self, group):
        for _ in range(len(group)):
            child = self.toolbox.clone(self.select(group, 1)[0])
            self.toolbox.mutate(child)
            del child.fitness.values
            self.evaluate([child])
            group[min(range(len(group)), key=lambda k: group[k].fitness)] = child
        return group

    def differential(self, group):
        survivors = []
        for target in group:
            trial, donor = map(self.toolbox.clone, (target, self.select(group, 1)[0]))
            self.toolbox.mate(trial, donor)
            self.toolbox.mutate(trial)
            del trial.fitness.values
            survivors.append(max(self.evaluate([trial])[0], target, key=BY_FITNESS))
        return survivors

    def islands(self):
        demes = [self.founders(self.size) for _ in range(3)]
        for step in range(self.steps + 1):
            for number, deme in enumerate(demes):
                young = self.generational(deme) if step else self.evaluate(deme)
                if self.style.keeping == "in_place":
                    deme[:] = young
                else:
                    demes[number] = young
                labels = {"deme": number} if self.style.report == "both" else {}
                self.report(demes[number], step, **labels)
            if step % 2 and step < self.steps and self.style.report != "both":
                demes[0][0], demes[1][0], demes[2][0] = demes[1][0], demes[2][0], demes[0][0]
            self.note(*demes)
        return [each for deme in demes for each in deme]

    def built_in(self):
        box, loop, size = self.toolbox, self.style.loop, self.size
        stats = tools.Statistics()
        stats.register("note", self.note)
        options = {"stats": stats, "verbose": False}
        if loop == "sampling":
            strategy = cma.Strategy([0.0] * N_GENES, 1.0, lambda_=size)
            box.register("generate", strategy.generate, self.kind)
            box.register("update", strategy.update)
            return algorithms.eaGenerateUpdate(box, self.steps, **options)[0]
        flock = self.founders(size)
        if loop == "simple":
            algorithms.eaSimple(flock, box, 0.6, 0.4, self.steps, **options)
        elif loop == "simple_in_chunks":
            for chunk in range(3):
                algorithms.eaSimple(flock, box, 0.6, 0.4, 2, **options)
                del self.truth.populations[-3 : -2 if chunk else -3]
        else:
            run = algorithms.eaMuPlusLambda if "plus" in loop else algorithms.eaMuCommaLambda
            run(flock, box, size - 2, 2 * size, 0.5, 0.4, self.steps, **options)
        return flock


def splice(a, b):
    cut = random.randrange(1, len(a))
    return [*a[:cut], *b[cut:]], [*b[:cut], *a[cut:]]


def rebuilt(individual):
    twin = type(individual)(individual)
    if individual.fitness.valid:
        twin.fitness.values = individual.fitness.values
    return twin


CLONES = {"rebuilt": rebuilt, "pickled": lambda x: pickle.loads(pickle.dumps(x))}


def shared_tournament(group, count):
    raw = [each.fitness.values for each in group]
    for each, values in zip(group, raw, strict=True):
        crowd = sum(abs(each[0] - other[0]) < 0.5 for other in group)
        each.fitness.values = [value * crowd for value in values]
    chosen = tools.selTournament(group, count, 2)
    for each, values in zip(group, raw, strict=True):
        each.fitness.values = values
    return chosen


class Program:
    """One or more optimisations in the styles that a seed picks."""

    def __init__(self, seed):
        self.seed, rng = seed, random.Random(seed)
        self.style = style = SimpleNamespace(**{k: rng.choice(v) for k, v in STYLES.items()})
        if style.loop in BUILT_IN:  # they evaluate in their own way
            style.evaluation = "threads" if style.evaluation == "threads" else "map"
        if style.loop == "sampling" and style.container == "bits":
            style.container = "list"
        if style.loop in ("steady", "differential", "pairs") and style.evaluation == "surrogate":
            style.evaluation = "loop"  # it picks the better half of a batch
        if style.evaluation == "surrogate" and style.ending == "rescoring":
            style.ending = "best"  # that would be the first true evaluation of some
        size, self.steps = 2 * rng.randint(5, 12), rng.randint(3, 7)
        sizes = {"once": [size], "sizes": [2 * size, size - 2, size]}
        self.sizes = sizes.get(style.repeats, [size] * 3)

    def __repr__(self):
        return f"Program({self.seed}): {vars(self.style)}"

    def __call__(self, truths):
        def search(size):
            optimiser = Search(self.style, size, self.steps)
            truths.append(optimiser.truth)
            return optimiser.run()

        random.seed(self.seed)
        np.random.seed(self.seed)
        if self.style.repeats != "threads":
            return [search(size) for size in self.sizes]
        with ThreadPoolExecutor(3) as threads:
            return list(threads.map(search, self.sizes))


#: What each caveat says may differ.
EXCUSES = {
    "unsure_boundaries": {"runs", "calls", "populations", "hits", "parents"},
    "unsure_populations": {"populations"},
    "unsure_evaluations": {"calls", "hits"},
    "unseen_evaluations": {"calls", "hits"},
}


def differences(style, run, truth):
    x = [tuple(row) for row in np.asarray(run.genomes, float).tolist()]
    populations = [sorted(x[i] for i in run.population(g)) for g in range(run.n_generations)]
    called = np.flatnonzero(run.evaluated)
    shift = style.evaluation == "penalised"
    crossed = {child for child, _ in truth.families}
    checks = {
        "calls": Counter(x[i] for i in called) == Counter(truth.calls),
        "fitness": run.fitness[called, 0].tolist() == [cost(x[i]) + shift for i in called],
        "populations": populations
        == truth.populations[: -1 if run.has_caveat("no_last_population") else None],
        "hits": run.marked(Mark.CACHED).sum() == truth.hits,
        "stale": not run.marked(Mark.STALE | Mark.ADOPTED).any(),
        "parents": all(
            (x[i], frozenset(x[p] for p in run.parents(i))) in truth.families
            for i in called
            if run.parentage[i] == Parentage.EXACT and run.operators(i) and x[i] in crossed
        )
        and (run.parentage == Parentage.UNKNOWN).sum()
        <= 3 * len(populations) * (style.loop == "immigrants"),
    }
    if style.objectives == 2 and style.loop != "sampling":
        checks["order"] = run.objectives.is_pareto == (style.loop == "nsga2")
    return {name for name, holds in checks.items() if not holds}


def judge(seed, store, **style):
    """The differences from the truth that no caveat names, and the caveats."""
    program, truths, classes = Program(seed), [], vars(creator).copy()
    vars(program.style).update(style)
    evotrace.trace(store)(program)(truths)
    vars(creator).update(classes)  # unpickling rebinds them
    runs = evotrace.open_runs(store)
    caveats = {caveat for run in runs for caveat in run.caveats}
    found = set() if len(runs) == len(truths) else {"runs"}
    for run in runs:
        first = tuple(np.asarray(run.genomes, float)[0].tolist())
        truth = next((each for each in truths if first in each.calls), truths[0])
        excused = (EXCUSES.get(caveat.code, ()) for caveat in run.caveats)
        found |= differences(program.style, run, truth).difference(*excused)
    if any(caveat.code == "unsure_boundaries" for caveat in caveats):
        found.discard("runs")
    return found, caveats


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    wrong = doubted = 0
    for seed in range(first, first + count):
        with tempfile.TemporaryDirectory() as folder:
            found, caveats = judge(seed, Path(folder, "store.zarr"))
        wrong, doubted = wrong + bool(found), doubted + bool(caveats)
        if found or caveats:
            print(Program(seed), found or "", *(caveat.message[:40] for caveat in caveats))
    print(f"Of {count} programs, {wrong} are silently wrong and {doubted} have a caveat.")
