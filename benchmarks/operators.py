"""What `objective` and `operator` add to each evaluation of a hand-written GA, and their memory.

python benchmarks/operators.py
"""

import random
import tempfile
import time
import tracemalloc

import numpy as np
from _measure import report, side_by_side

import evotrace

SIZE, GENES, GENERATIONS = 100, 10, 400


def cost(genes):
    return float(genes[0])


def splice(a, b):
    cut = random.randrange(1, GENES)
    return a[:cut] + b[cut:], b[:cut] + a[cut:]


def blend(a, b):
    share = random.random()
    return share * a + (1 - share) * b, share * b + (1 - share) * a


def shake(genes, sigma):
    genes[random.randrange(GENES)] += random.gauss(0, sigma)


def search(box, cost, cross, shake, generations=GENERATIONS):
    random.seed(0)
    population = [box([random.random() for _ in range(GENES)]) for _ in range(SIZE)]
    for _ in range(generations):
        ranked = sorted(population, key=cost)[: SIZE // 2]
        population = []
        while len(population) < SIZE:
            for child in cross(random.choice(ranked), random.choice(ranked)):
                shake(child, 0.1)
                population.append(child)


def traced(*arguments):
    with tempfile.TemporaryDirectory() as folder, evotrace.trace(folder, maximize=False):
        search(*arguments)


def marked(cross):
    return evotrace.objective(cost), evotrace.operator(cross), evotrace.operator(shake)


def time_it(name, box, cross):
    objective, *operators = marked(cross)
    seconds = side_by_side(
        {
            "bare": lambda: search(box, cost, cross, shake),
            "objective": lambda: traced(box, objective, cross, shake),
            "operators": lambda: traced(box, objective, *operators),
        },
        clock=time.process_time,
    )
    each = {key: value / (SIZE * GENERATIONS) * 1e6 for key, value in seconds.items()}
    report(f"{name}: the bare GA, per evaluation", each["bare"], "µs")
    report(f"{name}: added by objective alone", each["objective"] - each["bare"], "µs")
    added = each["operators"] - each["bare"]
    report(f"{name}: added by objective and 1.5 operator calls", added, "µs", at_most=10)


def trial(population, target):
    a, b, c = random.sample(range(len(population)), 3)
    donor = population[a] + 0.5 * (population[b] - population[c])
    return np.where(np.random.rand(GENES) < 0.9, donor, population[target])


def differential_evolution(size, cost, trial):
    """Makes 5,000 trials."""
    random.seed(0)
    np.random.seed(0)
    population = np.random.rand(size, GENES)
    values = list(map(cost, population))
    for step in range(5000):
        child = trial(population, target := step % size)
        if (value := cost(child)) < values[target]:
            population[target], values[target] = child, value


def time_picks(size):
    def watched():
        with tempfile.TemporaryDirectory() as folder, evotrace.trace(folder, maximize=False):
            differential_evolution(size, evotrace.objective(cost), evotrace.operator(trial))

    seconds = side_by_side(
        {"bare": lambda: differential_evolution(size, cost, trial), "watched": watched},
        clock=time.process_time,
    )
    added = (seconds["watched"] - seconds["bare"]) / 5000 * 1e6
    report(f"DE that picks its donors among {size}: added to each trial", added, "µs")


def peak_megabytes(generations):
    tracemalloc.start()
    traced(list, *marked(splice), generations)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


if __name__ == "__main__":
    time_it("lists", list, splice)
    time_it("arrays", np.array, blend)
    time_picks(50)
    time_picks(1000)
    short, long = peak_megabytes(1000), peak_megabytes(4000)
    report("peak memory, 100,000 evaluations", short, "MB")
    report("peak memory, 400,000 evaluations", long, "MB", at_most=1.2 * short)
