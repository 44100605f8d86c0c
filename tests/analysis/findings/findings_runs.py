"""Small runs for the tests of findings."""

import numpy as np

import evotrace


def analysis_of(folder, script, **options):
    """Record what ``script(recorder)`` does, and analyse it."""
    with evotrace.trace(folder / "run.zarr", live=False, **options) as recorder:
        script(recorder)
    return evotrace.analyze(folder / "run.zarr")


def by_code(analysis):
    return {finding.code: finding for finding in analysis.findings}


def alarms(analysis):
    return [finding.code for finding in analysis.findings if finding.is_alarm]


def sphere(x):
    return ((x - 1) ** 2).sum(axis=1)


def ga(
    f=sphere,
    *,
    sigma=0.5,
    rate=0.5,
    entrants=3,
    generations=40,
    size=6,
    bits=False,
    sign=1,
    constraint=None,
    parents=True,
    encode=lambda x: x,
    settings=None,
):
    """A generational GA in [-5, 5] that minimises ``sign * f``, as a script to record."""

    def script(recorder):
        rng = np.random.default_rng(0)
        recorder.describe(settings=settings)
        x = rng.uniform(-5, 5, (40, size))
        x, family = x > 0 if bits else x, None
        for _ in range(generations):
            y = f(x)
            ids = recorder.evaluated(encode(x), y, family, constraints=constraint and constraint(x))
            recorder.generation(ids)
            drawn = rng.integers(40, size=(2, 40, entrants))
            costs = np.nan_to_num(sign * y, nan=np.inf).reshape(40, -1).mean(axis=1)
            a, b = np.take_along_axis(drawn, costs[drawn].argmin(axis=2)[..., None], 2)[..., 0]
            x = np.where(rng.random(x.shape) < 0.5, x[a], x[b])
            hit = rng.random(x.shape) < rate
            x = x ^ hit if bits else (x + hit * rng.normal(0, sigma, x.shape)).clip(-5, 5)
            family = np.column_stack([ids[a], ids[b]]) if parents else None

    return script


def populations(genomes, fitness):
    """A script that records each generation as given, without parents."""

    def script(recorder):
        for x, y in zip(genomes, fitness, strict=True):
            recorder.generation(recorder.evaluated(x, y))

    return script
