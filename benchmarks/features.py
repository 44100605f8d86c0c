"""Landscape features against pflacco and orivex.

Needs ioh and orivex. pflacco pins an old numpy, so give it an environment of its own:

    python3.11 -m venv pflacco-env && pflacco-env/bin/pip install pflacco==1.2.2
    python benchmarks/features.py --pflacco pflacco-env/bin/python
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

import ioh
import numpy as np
import orivex
from _measure import report, side_by_side

from evotrace import landscape_features
from evotrace.features import SETS

CLASSICAL = [name for name in SETS if name not in ("he", "shape")]
ORIVEX = [feature.name for feature in orivex.list_features()]
SIZES = [(2000, 10), (250, 10), (20_000, 10), (2000, 2), (2000, 40)]
TARGET_SIZE = (2000, 10)


def main() -> None:
    parser = argparse.ArgumentParser(description="Landscape features against pflacco and orivex.")
    parser.add_argument(
        "--pflacco",
        default=os.environ.get("PFLACCO_PYTHON"),
        help="a Python that has pflacco 1.2.2; default: $PFLACCO_PYTHON",
    )
    interpreter = parser.parse_args().pflacco
    if interpreter is None:
        print("pflacco is skipped: pass --pflacco PYTHON.")
    for count, dimension in SIZES:
        x = np.random.default_rng(1).uniform(-5, 5, (count, dimension))
        y = np.array(ioh.get_problem(15, 1, dimension)(x))
        against_orivex(x, y)
        # At 20,000 points pflacco holds several square matrices of 3.2 GB each.
        if interpreter is not None and count <= 2000:
            against_pflacco(x, y, interpreter)


def against_orivex(x: np.ndarray, y: np.ndarray) -> None:
    label = f"n = {len(x):,}, D = {x.shape[1]}"
    lower, upper = np.full(x.shape[1], -5.0), np.full(x.shape[1], 5.0)
    contenders = {
        "ours": lambda: landscape_features(x, y, (lower, upper)),
        "orivex": lambda: orivex.compute(orivex.LandscapeSample(x, y, lower, upper), ORIVEX),
    }
    if x.shape == TARGET_SIZE:
        side_by_side(contenders, repeats=1)  # compiles and imports
    seconds = side_by_side(contenders, repeats=5 if len(x) <= 2000 else 1)
    total = sum(map(len, SETS.values()))
    report(f"{label}: all our {total} features", 1000 * seconds["ours"], "ms")
    report(
        f"{label}: over orivex's time for its {len(ORIVEX)}",
        seconds["ours"] / seconds["orivex"],
        at_most=0.5 if x.shape == TARGET_SIZE else None,
    )


def against_pflacco(x: np.ndarray, y: np.ndarray, interpreter: str) -> None:
    # At D = 40 pflacco's largest model has more terms than points. It spends long on a fit that
    # means nothing and that we skip, so the set is left out on both sides.
    sets = [name for name in CLASSICAL if name != "ela_meta" or x.shape[1] < 40]
    label = f"n = {len(x):,}, D = {x.shape[1]}"
    with tempfile.TemporaryDirectory() as folder:
        sample = Path(folder, "sample.npy")
        np.save(sample, np.column_stack([x, y]))
        command = [interpreter, Path(__file__).with_name("_pflacco_side.py"), sample, *sets]
        theirs = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    seconds = side_by_side({"ours": lambda: landscape_features(x, y, sets=sets)})["ours"]
    is_target = x.shape == TARGET_SIZE
    report(
        f"{label}: over pflacco's time for the same {len(sets)} sets",
        seconds / theirs["seconds"],
        at_most=1 / 20 if is_target else None,
    )
    if is_target:
        ours = landscape_features(x, y, sets=sets)
        del ours["ela_distr.number_of_peaks"]  # docs/methods/landscape.md says why it differs
        gaps = [abs(value / theirs["features"][name] - 1) for name, value in ours.items()]
        report(f"{label}: largest relative gap to pflacco", np.max(gaps), at_most=1e-6)


if __name__ == "__main__":
    main()
