"""Runs of every kind and shape, from one plain evolutionary loop that nothing was tuned on."""

import numpy as np

import evotrace

FUNCTIONS = (("add", 2), ("mul", 2), ("sin", 1))
TERMINALS = (("x", 0), ("y", 0), (1.0, 0))


def record(path, kind, size, generations, dimension, seed=7, objectives=1):
    """A (μ+λ) run with ``size`` children in each generation."""
    rng = np.random.default_rng(seed)
    create, mutate, cost = KINDS[kind](rng, dimension)

    def fitness_of(genomes):
        values = cost(genomes)
        others = [cost(genomes + k) for k in range(1, objectives)]
        return np.column_stack([values, *others])

    bounds = (-5, 5) if kind == "real" else None
    tags = {"algorithm": f"variant {seed % 2}"}
    with evotrace.trace(path, bounds=bounds, tags=tags, live=False) as recorder:
        genomes = create(size)
        fitness = fitness_of(genomes)
        ids = recorder.evaluated(genomes, fitness)
        recorder.generation(ids)
        for _ in range(generations - 1):
            parents = rng.integers(0, size, (2, size)).min(axis=0)  # the population is sorted
            children = mutate(genomes[parents])
            values = fitness_of(children)
            born = recorder.evaluated(children, values, ids[parents], "mutation")
            fitness = np.concatenate([values, fitness])
            weights = rng.dirichlet(np.ones(objectives))
            keep = np.argsort(fitness @ weights, kind="stable")[:size]
            genomes = np.concatenate([children, genomes])[keep]
            fitness, ids = fitness[keep], np.concatenate([born, ids])[keep]
            recorder.generation(ids)


def record_archive(path, size, generations, dimension, side=100):
    """MAP-Elites on a grid over the first two variables."""
    rng = np.random.default_rng(7)
    create, mutate, cost = _real(rng, dimension)
    ids, best = np.full(side**2, -1), np.full(side**2, np.inf)
    elites = np.zeros((side**2, dimension))
    with evotrace.trace(path, bounds=(-5, 5), live=False) as recorder:
        recorder.describe_archive(shape=(side, side), ranges=[(-5, 5)] * 2, offset=10**4)
        for generation in range(generations):
            parents = rng.choice(np.flatnonzero(ids >= 0), size) if generation else None
            x = mutate(elites[parents]) if generation else create(size)
            values = cost(x)
            born = recorder.evaluated(
                x, values, ids[parents] if generation else None, "mutation", measures=x[:, :2]
            )
            cells = ((x[:, :2] + 5) * side / 10).astype(int).clip(0, side - 1) @ (side, 1)
            order = np.argsort(-values)  # so that the best of a cell is assigned last
            new = order[values[order] < best[cells[order]]]
            ids[cells[new]], best[cells[new]], elites[cells[new]] = born[new], values[new], x[new]
            recorder.generation(ids.reshape(side, side))


def record_weights(path, generations, genes):
    """An evolution strategy on a network's float32 weights, with 20 children a generation."""
    rng = np.random.default_rng(7)
    centre = rng.standard_normal(genes, np.float32)
    with evotrace.trace(path, live=False):
        for _ in range(generations):
            x = rng.random((20, genes), np.float32)
            x *= 0.01
            x += centre - 0.005
            values = np.einsum("ij,ij->i", x, x)
            centre = x[values.argmin()].copy()
            evotrace.log(x, values)


def _real(rng, d):
    centre, scales = rng.uniform(-2, 2, d), np.logspace(0, 1, d)

    def mutate(x):
        steps = 10 ** rng.uniform(-3, 0, (len(x), 1))
        return np.clip(x + steps * rng.normal(size=x.shape), -5, 5)

    def cost(x):
        return (scales * (x - centre) ** 2 + 3 - 3 * np.cos(4 * (x - centre))).sum(axis=1)

    return lambda n: rng.uniform(-5, 5, (n, d)), mutate, cost


def _bit(rng, d):
    def cost(x):
        return (x[:, 1:] != x[:, :-1]).sum(axis=1)

    return lambda n: rng.random((n, d)) < 0.5, lambda x: x ^ (rng.random(x.shape) < 2 / d), cost


def _integer(rng, d):
    def mutate(x):
        return x + rng.integers(-2, 3, x.shape) * (rng.random(x.shape) < 3 / d)

    return lambda n: rng.integers(0, 100, (n, d)), mutate, lambda x: np.abs(x - 42).sum(axis=1)


def _permutation(rng, d):
    cities = rng.random(d) + 1j * rng.random(d)

    def mutate(x):
        a, b = np.sort(rng.integers(0, d, (2, len(x), 1)), axis=0)
        k = np.arange(d)
        return np.take_along_axis(x, np.where((a <= k) & (k <= b), a + b - k, k), axis=1)

    def cost(x):
        return np.abs(cities[x] - cities[np.roll(x, 1, axis=1)]).sum(axis=1)

    return lambda n: rng.random((n, d)).argsort(axis=1), mutate, cost


def _one_by_one(create, mutate, cost):
    return (
        lambda n: np.fromiter((create() for _ in range(n)), object),
        lambda genomes: np.fromiter(map(mutate, genomes), object),
        lambda genomes: np.fromiter(map(cost, genomes), float),
    )


def _mixed(rng, d):
    def gene(k):
        return (rng.normal(), int(rng.integers(50)), "abcd"[rng.integers(4)])[k % 3]

    def mutate(genome):
        k = rng.integers(d)
        return genome | {f"v{k}": gene(k)}

    def cost(genome):
        return sum(ord(v) if isinstance(v, str) else abs(v) for v in genome.values())

    return _one_by_one(lambda: {f"v{k}": gene(k) for k in range(d)}, mutate, cost)


def _set(rng, d):
    values = rng.normal(size=4 * d).tolist()
    return _one_by_one(
        lambda: set(rng.integers(0, 4 * d, d).tolist()),
        lambda genome: genome ^ set(rng.integers(0, 4 * d, 2).tolist()),
        lambda genome: sum(values[item] for item in genome),
    )


def _sequence(rng, d):
    def mutate(genome):
        k, removed, added = rng.integers(0, (len(genome) + 1, 3, 3))
        return genome[:k] + rng.integers(0, 9, added).tolist() + genome[k + removed :]

    def cost(genome):
        return abs(len(genome) - d) + sum(item != k % 9 for k, item in enumerate(genome))

    return _one_by_one(lambda: rng.integers(0, 9, d).tolist(), mutate, cost)


def _tree(rng, d):
    def grow(depth):
        node = (FUNCTIONS if depth else TERMINALS)[rng.integers(3)]
        return (node, *(part for _ in range(node[1]) for part in grow(depth - 1)))

    def mutate(tree):
        start = end = rng.integers(len(tree))
        missing = 1
        while missing:
            missing, end = missing + tree.nodes[end][1] - 1, end + 1
        return evotrace.Tree(tree.nodes[:start] + grow(rng.integers(3)) + tree.nodes[end:])

    def cost(tree):
        return abs(len(tree) - d) + sum(node != FUNCTIONS[0] for node in tree.nodes) / d

    return _one_by_one(lambda: evotrace.Tree(grow(4)), mutate, cost)


def _text(rng, d):
    def line():
        return "    x{} = x{} + {}".format(*rng.integers(0, 30, 3))

    def mutate(program):
        lines = program.split("\n")
        k, removed, added = rng.integers(0, (len(lines) + 1, 3, 3))
        return "\n".join([*lines[:k], *(line() for _ in range(added)), *lines[k + removed :]])

    def cost(program):
        return abs(program.count("\n") - d) - program.count("7") / 10

    return _one_by_one(lambda: "\n".join(line() for _ in range(d)), mutate, cost)


KINDS = {
    "real": _real,
    "bit": _bit,
    "integer": _integer,
    "permutation": _permutation,
    "mixed": _mixed,
    "set": _set,
    "sequence": _sequence,
    "tree": _tree,
    "text": _text,
}
