"""``analysis.importance`` beside Optuna's fANOVA, on traces of functions with known importances.

python benchmarks/importance.py            both, on one seed, in about an hour
python benchmarks/importance.py 10 alone   evotrace alone, on 10 seeds

Each trace has up to 2,000 evaluations of 8 variables, by a GA, DE or CMA-ES. The idle variables
rank last if each scores strictly below every variable that the function reads. Agreement is
Spearman's correlation with the true indices, among the variables that it reads. A run on which
evotrace says that it cannot tell counts as a miss, with an agreement of 0.
"""

import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import _sensitivity as cases
import numpy as np
import pandas
from _measure import report
from scipy.stats import spearmanr

import evotrace

NAMES = [f"x{k}" for k in range(cases.VARIABLES)]


def record(store, function, u, y):
    genomes = cases.as_records(u) if function is cases.mixed else u
    with evotrace.trace(store, bounds=(0, 1), live=False) as recorder:
        for start in range(0, len(u), 50):
            batch = slice(start, start + 50)
            recorder.generation(recorder.evaluated(genomes[batch], y[batch]))
    return evotrace.open_run(store)


def ours(run):
    start = time.process_time()
    shares = evotrace.analyze(run).importance.loc[NAMES, "fitness"].to_numpy()
    return shares, time.process_time() - start


def fanova(run):
    import optuna
    from optuna import distributions

    def distribution(values):
        if values.dtype.kind == "f":
            return distributions.FloatDistribution(0, 1)
        if values.dtype.kind == "i":
            return distributions.IntDistribution(0, 9)
        return distributions.CategoricalDistribution(sorted(set(values.tolist())))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    frame, study = run.to_pandas(), optuna.create_study()
    space = {name: distribution(frame[name]) for name in NAMES}
    for params, value in zip(frame[NAMES].to_dict("records"), frame["fitness"], strict=True):
        study.add_trial(optuna.trial.create_trial(params=params, distributions=space, value=value))
    start = time.process_time()
    evaluator = optuna.importance.FanovaImportanceEvaluator(seed=0)
    shares = optuna.importance.get_param_importances(study, evaluator=evaluator)
    return np.array([shares[name] for name in NAMES]), time.process_time() - start


def judge(shares, total, first):
    used = total > 0

    def agreement(truth):
        is_ranked = np.ptp(shares[used]) > 0
        return spearmanr(shares[used], truth[used]).statistic if is_ranked else 0.0

    return {
        "idle last": shares[~used].max() < shares[used].min(),
        "agreement, total": agreement(total),
        "agreement, first-order": agreement(first),
        "cannot tell": np.isnan(shares).any(),
    }


def main(store, seeds=1, alone=False):
    rows = []
    for function in cases.TUNING + cases.HELD_OUT:
        truth = cases.sobol_indices(function)
        for optimiser, seed in product(cases.OPTIMISERS, range(int(seeds))):
            run = record(store, function, *cases.trace_of(function, optimiser, seed))
            for method in [ours] if alone else [ours, fanova]:
                shares, seconds = method(run)
                labels = {"function": function, "optimiser": optimiser, "method": method}
                row = {name: value.__name__ for name, value in labels.items()}
                row["set"] = "tuning" if function in cases.TUNING else "held out"
                rows.append(row | judge(shares, *truth) | {"seconds": seconds})
    summarise(pandas.DataFrame(rows))


def summarise(results):
    for by in "function", "optimiser", "set":
        print(results.groupby([by, "method"]).mean(numeric_only=True).round(3).to_string(), "\n")
    means = results.groupby("method").mean(numeric_only=True)
    mine = means.loc["ours"]
    report("runs whose idle variables rank last", mine["idle last"], at_least=0.9)
    if "fanova" in means.index:
        theirs = means.loc["fanova"]
        for measure in "agreement, total", "agreement, first-order":
            report(f"{measure} (target: fANOVA's)", mine[measure], at_least=theirs[measure])
        report("time over fANOVA's", mine["seconds"] / theirs["seconds"], at_most=1 / 20)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder) / "traces.zarr", *sys.argv[1:])
