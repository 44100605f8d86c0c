"""Whether the findings' advice helps.

Each case is run and diagnosed once. For each finding that has ``changes``, the program then runs
with and without them on ten other seeds, for as many calls of the objective as the diagnosed run
made. The best values are compared by a two-sided rank-sum test at the 5% level.

The rules' values were chosen on the tuning set. The held-out set has other problems and settings.
"""

import argparse
import contextlib
import tempfile
from collections import defaultdict

import numpy as np
from _measure import report
from _planted import held_out, programs, tuning
from _planted.cases import Task
from scipy.stats import mannwhitneyu

import evotrace

SEEDS = range(1, 11)
GENERATIONS = 80
TOWNS = np.random.default_rng(5).random((40, 2))


def route(order):
    """Out from a depot and back."""
    stops = np.vstack([[0.5, 0.5], TOWNS[order], [0.5, 0.5]])
    return np.abs(np.diff(stops, axis=0)).sum()


RIPPLES = Task("ripples", lambda x: (np.abs(x - 1) + 4 * np.sin(2 * x) ** 2).sum(), 8, (-8, 8))


def operators(mate, mutate, select=("selTournament", {"tournsize": 3}), **loop):
    settings = {"cxpb": 0.6, "mutpb": 0.3} | loop
    for alias, (name, keywords) in {"mate": mate, "mutate": mutate, "select": select}.items():
        settings |= {alias: name} | {f"{alias}.{key}": value for key, value in keywords.items()}
    return settings


def real_cases(tasks, small, large, rare):
    """Ordinary settings, and then one that is off at a time."""
    for task in tasks:
        (low, up), width = task.bounds, float(np.ptp(task.bounds))

        def gaussian(share=0.05, indpb=0.2, width=width, **others):
            mutate = "mutGaussian", {"mu": 0, "sigma": share * width, "indpb": indpb}
            return operators(("cxTwoPoint", {}), mutate, **others)

        def polynomial(eta=20, low=low, up=up, **others):
            box = {"low": low, "up": up}
            mutate = "mutPolynomialBounded", {"eta": eta, "indpb": 0.2, **box}
            return operators(("cxUniform", {"indpb": 0.5}), mutate, lambda_=50, **others)

        for settings in (
            gaussian(),
            gaussian(0.03, 0.1, ngen=400),
            gaussian(small),
            gaussian(large, 0.7),
            gaussian(mutpb=rare),
            gaussian(indpb=rare / 5),
            gaussian(select=("selRoulette", {})),
            gaussian(select=("selTournament", {"tournsize": 1})),
            polynomial(1 / small),
            polynomial(cxpb=0.9, mutpb=rare),
            polynomial(select=("selRandom", {})),
        ):
            yield programs.deap, task, settings
        ordinary = {"crossover.prob": 0.9, "mutation.prob": 0.9, "mutation.eta": 20}
        for settings in (
            {"crossover.prob": 0.0, "mutation.eta": 1 / small, "eliminate_duplicates": True},
            {"crossover.prob": 0.3, "mutation.prob": rare, "eliminate_duplicates": False},
        ):
            yield programs.pymoo, task, ordinary | settings
        yield programs.pycma, task, {"sigma0": small**2 * width}
        yield programs.scipy_de, task, {"mutation": 10 * small, "recombination": 0.7}
        yield programs.bundled, task, {"sigma": small * width}
        yield programs.bundled, task, {"sigma": 0.05 * width, "tournament_size": 1}


def discrete_cases(bit_tasks, ordering_tasks, often, rare):
    for task in bit_tasks:
        for indpb, mutpb in ((1 / task.size, 0.3), (often, 0.6), (rare / 20, 0.3), (0.02, rare)):
            mutate = "mutFlipBit", {"indpb": indpb}
            yield programs.deap, task, operators(("cxTwoPoint", {}), mutate, mutpb=mutpb)
    for task in ordering_tasks:
        for mate in ("cxOrdered", "cxPartialyMatched"):
            for indpb, mutpb in ((0.05, 0.3), (often, 0.6), (0.05, rare)):
                mutate = "mutShuffleIndexes", {"indpb": indpb}
                yield programs.deap, task, operators((mate, {}), mutate, mutpb=mutpb)


SETS = {
    "tuning": [
        *real_cases([tuning.SPHERE, tuning.RASTRIGIN, tuning.ROSENBROCK], 1e-3, 0.5, 0.05),
        *discrete_cases([tuning.TRAP, tuning.ONE_MAX], [tuning.TOUR], 0.4, 0.05),
    ],
    "held_out": [
        *real_cases(
            [held_out.ELLIPSOID, held_out.GRIEWANK, held_out.TANG, RIPPLES], 3e-4, 0.8, 0.03
        ),
        *discrete_cases(
            [held_out.MAX_SAT, held_out.NK], [Task("a route", route, 40), held_out.QAP], 0.3, 0.03
        ),
    ],
}


class BudgetSpent(Exception):
    pass


def cost_of(task):
    """The task as a cost. It is shifted where it would be negative, which a roulette refuses."""
    return lambda x: float(1000 - task.function(x) if task.maximize else task.function(x))


def best_within(budget, program, task, settings, seed):
    cost, costs = cost_of(task), []

    def objective(x):
        if len(costs) == budget:
            raise BudgetSpent
        costs.append(cost(x))
        return costs[-1]

    with contextlib.suppress(BudgetSpent):
        program(task, objective, settings, seed, budget)
    return min(costs)


def trials(program, task, settings):
    """For each finding with changes: 1 if they help, -1 if they harm, and 0 if neither shows."""
    with tempfile.TemporaryDirectory() as folder:
        with evotrace.trace(folder, live=False):
            program(task, cost_of(task), settings, 0, settings.get("ngen", GENERATIONS))
        run = evotrace.open_run(folder)
        findings = [finding for finding in evotrace.analyze(run).findings if finding.changes]
        budget = run.n_evaluations
    before = findings and [best_within(budget, program, task, settings, seed) for seed in SEEDS]
    for finding in findings:
        advised = programs.changed(settings, finding.changes)
        after = [best_within(budget, program, task, advised, seed) for seed in SEEDS]
        test = mannwhitneyu(before, after)
        outcome = int(test.pvalue < 0.05) * (1 if test.statistic > len(SEEDS) ** 2 / 2 else -1)
        yield finding, outcome, f"{np.median(before):.4g} to {np.median(after):.4g}"


def score(name, verbose):
    outcomes = defaultdict(list)
    for program, task, settings in SETS[name]:
        for finding, outcome, medians in trials(program, task, settings):
            outcomes[finding.code].append(outcome)
            if verbose:
                case = f"{program.__name__} on {task.name}"
                print(f"  {outcome:2} {case}: {medians}, by {finding.code}: {finding.advice}")
    for code, each in outcomes.items():
        report(f"{name}: better by {code}, of {len(each)}", 100 * each.count(1) / len(each), "%")
    every = np.concatenate(list(outcomes.values()))
    report(f"{name}: better, of {len(every)}", 100 * np.mean(every > 0), "%", at_least=80)
    report(f"{name}: worse, of {len(every)}", 100 * np.mean(every < 0), "%", at_most=2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=list(SETS), help="default: both")
    parser.add_argument("--verbose", action="store_true", help="list each piece of advice")
    arguments = parser.parse_args()
    for name in [arguments.set] if arguments.set else SETS:
        score(name, arguments.verbose)
