"""Studies: agreement with IOHinspector and autorank, speed, and the rate of false claims.

    python benchmarks/compare.py [study] [page] [claims] [--beside CHECKOUT]

evotrace and ioh's own logger record the very same evaluations. With ``--beside``, that checkout
of evotrace records the runs of ``page`` and makes the page too. Needs the ``bench`` extra.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from _measure import cost, report, side_by_side

HERE = Path(__file__).parents[1]
BUDGET, LEVEL, TRIALS = 2000, 0.05, 1000
BY = ["algorithm_name", "function_name"]
# Groups, problems, and runs of a group on a problem.
DESIGNS = [(2, 12, 1), (2, 6, 15), (4, 12, 5), (5, 3, 10)]
RECORD_PAGE = """
import sys, ioh, evotrace, numpy as np
from _study import OPTIMISERS
for name, optimiser in OPTIMISERS.items():
    for k in range(200):
        problem = ioh.get_problem(15 if sys.argv[2] == "1" else 1 + k // 10, 1, 5)
        search = optimiser(np.random.default_rng([k, *name.encode()]), 5)
        x, tags = next(search), {"algorithm": name, "problem": problem.meta_data.name, "seed": k}
        with evotrace.trace(sys.argv[1], tags=tags, bounds=(-5, 5)) as recorder:
            for _ in range(50):
                y = np.array(problem(x))
                recorder.generation(recorder.evaluated(x, y))
                x = search.send(y)
"""


def with_evotrace(folder):
    """The ECDF, each problem's running times and convergence, and all the tests besides."""
    import evotrace

    study = evotrace.compare(folder / "store.zarr")
    curves = [(own.fixed_target, own.fixed_budget) for own in study.problems.values()]
    return study, study.verdict, study.ecdf, curves


def load(folder):
    import iohinspector

    manager = iohinspector.DataManager()
    manager.add_folder(str(folder))
    return manager.load(monotonic=True, include_columns=[*BY])


def running_times(data):
    from iohinspector.metrics import aggregate_running_time

    return aggregate_running_time(data, free_vars=BY, f_min=1e-8, f_max=100, eval_max=BUDGET)


def ecdf(data, **options):
    from iohinspector.metrics import get_data_ecdf

    return get_data_ecdf(data.drop(BY[1]), f_min=1e-8, f_max=100, turbo=True, **options)


def with_iohinspector(folder):
    from iohinspector.metrics import aggregate_convergence

    data = load(folder / "ioh")
    return running_times(data), aggregate_convergence(data, free_vars=BY), ecdf(data)


def in_a_new_process(function, folder):
    code = f"import compare, pathlib; compare.{function.__name__}(pathlib.Path({str(folder)!r}))"
    subprocess.run(
        [sys.executable, "-W", "ignore", "-c", code], cwd=Path(__file__).parent, check=True
    )


def study(folder, _):
    """5 algorithms × 24 BBOB functions × 15 instances."""
    from _study import record_study

    record_study(folder, range(1, 25), range(1, 16), BUDGET)
    agreement(folder)
    contenders = {"evotrace": with_evotrace, "IOHinspector": with_iohinspector}
    for title, call in (
        ("load and aggregate", lambda function: function(folder)),
        ("with imports", lambda function: in_a_new_process(function, folder)),
    ):
        turns = {name: lambda f=f, call=call: call(f) for name, f in contenders.items()}
        seconds = side_by_side(turns, repeats=3)
        for name, value in seconds.items():
            report(f"{title}: {name}", value, "s")
        ratio = seconds["evotrace"] / seconds["IOHinspector"]
        report(f"{title}: evotrace over IOHinspector", ratio, "x", at_most=0.5)


def agreement(folder):
    import autorank
    import pandas
    from scipy import stats

    import evotrace
    from evotrace.analysis import export

    store, data = folder / "store.zarr", load(folder / "ioh")
    export(store, folder / "export", "ioh")
    times = running_times(data)
    ours = evotrace.compare(store, targets=times["raw_y"].unique())
    for source, table in (
        ("ioh's log", times),
        ("our export", running_times(load(folder / "export"))),
    ):
        table, gaps = table.sort_values("raw_y", ascending=False), []
        for (label, problem), own in table.groupby(BY):
            expected = ours.problems[problem].fixed_target[label].expected_evaluations
            gaps += [
                0 if a == b else abs(a / b - 1) for a, b in zip(own["ERT"], expected, strict=True)
            ]
        report(f"ERT against IOHinspector on {source}, of {len(gaps):,}", max(gaps), at_most=1e-9)
    shares = times.groupby(BY[0])["success_ratio"].mean()
    gap = max(abs(band.centre[-1] - shares[label]) for label, band in ours.ecdf.items())
    report("ECDF at the budget against its share of targets reached", gap, at_most=1e-9)

    # IOHinspector's own ECDF is the limit of infinitely many targets.
    dense = evotrace.compare(store, targets=np.logspace(2, -8, 5001)).ecdf
    curves = ecdf(data, eval_values=next(iter(dense.values())).x.astype(int))
    gap = max(
        np.abs(own["eaf"] - dense[label].centre).max() for label, own in curves.groupby(BY[0])
    )
    report("ECDF of 5,001 targets against its ECDF", gap, at_most=1 / 5000)

    ours = evotrace.compare(store)
    finals = data.to_pandas().groupby([*BY, "data_id"])["raw_y"].min()
    finals = finals.where(finals > 1e-8, 0)
    medians = finals.groupby(BY).median().unstack(BY[0])
    theirs = autorank.autorank(medians, order="ascending", force_mode="nonparametric")
    gap = (theirs.rankdf["meanrank"] - pandas.Series(ours.ranks)).abs().max()
    report("mean ranks against autorank's", gap, at_most=1e-9)
    gap = abs(ours.ranking.friedman[1] / theirs.pvalue - 1)
    report("Friedman's p against autorank's, relative", gap, at_most=1e-9)
    gap = abs(ours.ranking.critical_difference - theirs.cd)
    report("critical difference against autorank's, which interpolates", gap, at_most=1e-3)
    gaps = [
        abs(test.p_value - stats.mannwhitneyu(a, b, method="exact").pvalue)
        for name, own in ours.problems.items()
        for test in own.result_differences
        if test.measure == "best" and not own.is_paired
        for a, b in [(finals[test.a, name], finals[test.b, name])]
        if len({*a, *b}) == len(a) + len(b)
    ]
    report(f"Mann-Whitney p against scipy's, of {len(gaps)} without ties", max(gaps), at_most=1e-9)


def page(folder, beside):
    """1,000 runs of 1,000 evaluations, as one problem and as twenty."""
    import distributed

    for count in (1, 20):
        store = folder / f"{count}.zarr"
        cost([beside or HERE, Path(__file__).parent], "-c", RECORD_PAGE, store, count)
        command = ["-m", "evotrace", "compare", store, "--by", "algorithm", "-o"]
        seconds = {}
        for name, checkout in {"this": HERE, "other": beside}.items():
            if checkout:  # the first, small run compiles the kernels
                cost([checkout], *command, folder / f"warm-{name}", "--where", "seed=0")
                seconds[name] = cost([checkout], *command, folder / f"{name}{count}", "-j", 1)[0]
                report(f"the page, {count} problems, {name} checkout", seconds[name], "CPU s")
        if beside:
            report("this over the other", seconds["this"] / seconds["other"], "x", at_most=0.25)
    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, scheduler_kwargs=scheduler, **local) as cluster:
        start = time.perf_counter()
        cost([HERE], *command, folder / "dask", "--scheduler", cluster.scheduler_address)
        report("the page of 20 problems on two Dask workers", time.perf_counter() - start, "s")
    ours, theirs = ((folder / name / "comparison.json").read_bytes() for name in ("this20", "dask"))
    report("its JSON is the same", ours == theirs, at_least=1)


def claims(folder, _):
    """Split the seeds of one optimiser into groups at random, and count the studies with a claim.

    As in many real studies, each seed is used on every function.
    """
    import ioh
    from _study import evolution_strategy, record_run

    import evotrace
    from evotrace.analysis.comparison._differences import Design, differences_between

    for function in range(1, 25, 2):
        for seed in range(100):
            problem = ioh.get_problem(function, 1, 5)
            record_run(folder / "same.zarr", evolution_strategy, problem, 400, seed, seed=seed)
    pool = np.array(evotrace.open_runs(folder / "same.zarr"), object).reshape(12, 100)
    rng = np.random.default_rng(0)
    for n_groups, n_problems, n_runs in DESIGNS:
        count = 0
        for _ in range(TRIALS):
            seeds = rng.choice(100, n_groups * n_runs, replace=False)
            runs = pool[np.ix_(rng.choice(12, n_problems, replace=False), seeds)]
            for (_, k), run in np.ndenumerate(runs):
                run.tags["algorithm"] = f"copy {k % n_groups}"
            # Any claim, of ranks, wins, behaviour or features, needs such a pair.
            count += bool(evotrace.compare(runs.ravel(), "algorithm", jobs=1).differing_pairs)
        design = f"{n_groups} groups × {n_problems} problems × {n_runs} runs"
        report(f"studies with any claim: {design}", 100 * count / TRIALS, "%", at_most=100 * LEVEL)

    one, count = evotrace.compare(pool[7], by=(), analysed=None), 0
    for _ in range(TRIALS):
        design = Design(dict(zip("ab", rng.choice(100, (2, 10), replace=False), strict=True)))
        families = (differences_between(design, own, LEVEL) for own in (one.results, one.behaviour))
        count += any(test.is_significant for tests in families for test in tests)
    report("one problem, 2 groups × 10 runs", 100 * count / TRIALS, "%", at_most=100 * LEVEL)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["study", "page", "claims"])
    parser.add_argument("--beside", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in arguments.parts:
        with tempfile.TemporaryDirectory() as scratch:
            {"study": study, "page": page, "claims": claims}[part](Path(scratch), arguments.beside)
