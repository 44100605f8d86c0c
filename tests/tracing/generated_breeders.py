"""Hand-written EAs with operators, in many styles. Each keeps its own account of its parents."""

import copy
import itertools
import random
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

import evotrace
from evotrace import Parentage


class Holder:
    serials = itertools.count()

    def __init__(self, values):
        self.values, self.fitness, self.age, self.number = values, None, 0, next(self.serials)


#: How to wrap a list of genes, and how to reach them again.
BOXES = {
    "list": (list, lambda box: box),
    "array": (np.array, lambda box: box),
    "tuple": (tuple, lambda box: box),
    "text": (lambda genes: "".join(map(str, genes)), lambda box: box),
    "object": (lambda genes: Holder(list(genes)), lambda box: box.values),
    "dict": (lambda genes: {"x": np.array(genes), "cost": None}, lambda box: box["x"]),
}


@dataclass(eq=False)
class Member:
    """An individual as the program knows it. ``row`` is the call that first scored it."""

    box: object
    parents: list
    #: Its one parent, if its crossover changed nothing, and so cannot be told from none.
    sole: list | None = None
    row: int = -1
    value: float = 0.0


@dataclass
class Account:
    genes: list = field(default_factory=list)
    parents: list = field(default_factory=list)
    sole: list = field(default_factory=list)
    populations: list = field(default_factory=list)


class Breeder:
    def __init__(self, seed):
        self.seed, rng = seed, random.Random(seed)

        def pick(*options):
            return rng.choice(options)

        self.box = pick(*BOXES)
        self.alleles = 2 if self.box == "text" else pick(2, 10, None)
        self.width = pick(12, 30) if self.alleles else 6
        self.is_in_place = self.box not in ("tuple", "text") and pick(True, False)
        self.scheme = pick("generational", "generational", "elitist", "plus", "steady", "climb")
        self.size = 1 if self.scheme == "climb" else pick(12, 20)
        self.generations = 150 if self.scheme == "climb" else 15
        self.is_scored_at_birth = self.scheme in ("steady", "climb") or pick(True, False)
        self.is_nested = pick(False, False, True)
        self.is_restacked = self.box == "array" and pick(True, False)
        self.scores_rivals = pick(False, False, True)
        self.mutation_chance = 1 if self.scheme == "climb" else pick(1, 0.6)
        self.crossover_chance = 0 if self.scheme == "climb" else pick(1, 0.7)
        self.n_immigrants = pick(0, 0, 2) if self.scheme in ("generational", "plus") else 0
        self.sign, self.n_seeds = pick(1, -1), pick(1, 2, 3)
        self.is_logged = self.scheme != "climb" and pick(False, False, True)

    def __repr__(self):
        return str({name: value for name, value in vars(self).items() if not callable(value)})

    def allele(self):
        return self.rng.randrange(self.alleles) if self.alleles else self.rng.uniform(0, 5)

    def genes(self, box):
        return tuple(map(float, BOXES[self.box][1](box)))

    def run(self, store):
        wrap, unwrap = BOXES[self.box]
        sign, is_in_place, allele = self.sign, self.is_in_place, self.allele

        @evotrace.objective
        def cost(box):
            genes = box.values if isinstance(box, Holder) else unwrap(box)
            genes = box["x"] if isinstance(box, dict) else genes
            return sign * sum(float(gene) * (1 + k % 3) for k, gene in enumerate(genes))

        @evotrace.operator
        def cross(a, b, cut):
            x, y = unwrap(a), unwrap(b)
            if is_in_place:
                x[cut:], y[cut:] = list(y[cut:]), list(x[cut:])
                return a, b
            return wrap([*x[:cut], *y[cut:]]), wrap([*y[:cut], *x[cut:]])

        @evotrace.operator
        def mutate(box, places, strength=2):
            genes = unwrap(box) if is_in_place else list(unwrap(box))
            for place in places[:strength]:
                genes[place] = allele()
            return None if is_in_place else wrap(genes)

        def vary(a, b, cut, places):
            children = cross(a, b, cut) if cut else (a, b)
            changed = [
                mutate(c, at) if at else None for c, at in zip(children, places, strict=True)
            ]
            return [c if new is None else new for c, new in zip(children, changed, strict=True)]

        self.cost, self.mutate = cost, mutate
        self.vary = evotrace.operator(vary) if self.is_nested else vary
        accounts = [Account() for _ in range(self.n_seeds)]
        with evotrace.trace(store):
            for number, self.account in enumerate(accounts):
                self.rng = random.Random(f"{self.seed} {number}")
                self.search()
        return accounts

    def score(self, member):
        account, value = self.account, self.cost(member.box)
        account.genes.append(self.genes(member.box))
        account.parents.append(member.parents if member.row < 0 else [member.row])
        account.sole.append(member.sole if member.row < 0 else None)
        if member.row < 0:
            member.row, member.value = len(account.genes) - 1, value
            if self.box in ("object", "dict"):
                (member.box if self.box == "dict" else vars(member.box))["cost"] = value
        return self.sign * value

    def newcomer(self):
        return Member(BOXES[self.box][0]([self.allele() for _ in range(self.width)]), [])

    def choose(self, population):
        rivals = self.rng.sample(population, 3)
        return min(rivals, key=self.score if self.scores_rivals else self.rank)

    def rank(self, member):
        return self.sign * member.value

    def places(self):
        is_mutated = self.rng.random() < self.mutation_chance
        return self.rng.sample(range(self.width), 2) if is_mutated else []

    def mate(self, population):
        parents = [self.choose(population) for _ in range(2)] if self.size > 1 else population
        boxes = [copy.deepcopy(each.box) if self.is_in_place else each.box for each in parents]
        if self.size == 1:
            new = self.mutate(boxes[0], self.places())
            return [Member(boxes[0] if new is None else new, [parents[0].row])]
        cut = self.rng.randrange(1, self.width) * (self.rng.random() < self.crossover_chance)
        tails = {self.genes(box)[cut:] for box in boxes}
        children = self.vary(*boxes, cut, [self.places(), self.places()])
        rows = [each.row for each in parents]
        return [
            Member(box, rows if cut else [row], [row] if len(tails) == 1 else None)
            for box, row in zip(children, rows, strict=True)
        ]

    def breed(self, population, count):
        children = []
        while len(children) < count:
            for child in self.mate(population):
                children.append(child)
                if self.is_scored_at_birth:
                    self.score(child)
        if not self.is_scored_at_birth:
            self.restack(children)
            for child in children:
                self.score(child)
        return children

    def restack(self, members):
        """Each becomes a row of a new table, and so another object."""
        table = np.array([each.box for each in members]) if self.is_restacked else ()
        for member, row in zip(members, table, strict=False):
            member.box = row

    def report(self, population):
        self.account.populations.append(sorted(self.genes(each.box) for each in population))
        if self.is_logged:
            genomes = [BOXES[self.box][1](each.box) for each in population]
            evotrace.log(genomes, [each.value for each in population])

    def search(self):
        population = [self.newcomer() for _ in range(self.size)]
        for member in population:
            self.score(member)
        self.report(population)
        for _ in range(self.generations):
            population = self.step(sorted(population, key=self.rank))
            self.restack(population)
            self.report(population)

    def step(self, population):
        size = self.size - self.n_immigrants
        if self.scheme == "steady":
            for _ in range(size // 2):
                population = sorted(population + self.breed(population, 2), key=self.rank)[:size]
        elif self.scheme == "elitist":
            population = population[:2] + self.breed(population, size - 2)
        elif self.scheme == "generational":
            population = self.breed(population, size)
        else:
            population = sorted(self.breed(population, size) + population, key=self.rank)[:size]
        strangers = [self.newcomer() for _ in range(self.n_immigrants)]
        for member in strangers:
            self.score(member)
        return population + strangers


def verdict(run, account, row):
    """The row's parentage, or "false" if it says what is not so."""

    def origin(at):  # an unchanged copy stands for its original
        family = account.sole[at] or account.parents[at]
        is_copy = len(set(family)) == 1 and account.genes[family[0]] == account.genes[at]
        return origin(family[0]) if is_copy else at

    kind, said, true = Parentage(run.parentage[row]), run.parents(row), account.parents[row]
    true = account.sole[row] if len(said) == 1 and account.sole[row] else true
    said_genes, true_genes = ({account.genes[k] for k in rows} for rows in (said, true))
    is_true = {
        Parentage.UNKNOWN: not len(said),
        Parentage.FOUNDER: not true,
        Parentage.EXACT: set(map(origin, said)) == set(map(origin, true)),
        Parentage.TWIN: said_genes == true_genes,
        Parentage.PARTIAL: said_genes <= true_genes,
    }[kind]
    if not true and kind is Parentage.UNKNOWN:
        return "founder"  # an immigrant
    return kind.name.lower() if is_true else "false"


def judge_breeder(seed, store):
    """How the rows' parents fare, and what else is false without a caveat."""
    program = Breeder(seed)
    accounts, runs = program.run(store), evotrace.open_runs(store)
    verdicts, faults = Counter(), set()
    if [run.n_evaluations for run in runs] != [len(each.genes) for each in accounts]:
        is_said = any(run.has_caveat("unsure_boundaries") for run in runs)
        return verdicts, {"unsure runs" if is_said else "runs"}
    for run, account in zip(runs, accounts, strict=True):
        genes = [tuple(map(float, genome)) for genome in run.genomes]
        if genes != account.genes:
            return verdicts, {"genomes"}
        verdicts.update(verdict(run, account, row) for row in range(len(run)))
        populations = [
            sorted(genes[k] for k in run.population(g)) for g in range(run.n_generations)
        ]
        # Nothing shows who survives the last generation.
        is_right = populations in (account.populations, account.populations[:-1])
        if not (is_right or run.has_caveat("unsure_populations")):
            faults.add("populations")
        if len(account.populations) - run.n_generations not in (0, 1):
            faults.add("unsure generations" if run.caveats else "generations")
        if run.objectives.maximize[0] != (program.sign < 0):
            faults.add("unsure direction" if run.has_caveat("unsure_direction") else "direction")
        if not run.settings.items() <= {"mutate.strength": 2}.items():
            faults.add("settings")
    return verdicts, faults
