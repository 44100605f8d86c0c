"""How many planted faults the findings catch, and how often they accuse a healthy run.

The thresholds were set on the cases in _planted/tuning.py. Those in _planted/held_out.py share no
algorithm or problem with them. In _planted/mistakes.py the fault is a bug in the program, and
counts as found only if it is the first alarm.
"""

import argparse
import importlib
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from _measure import report

import evotrace
from evotrace.analysis.findings import ALARMS

SETS = ["tuning", "held_out", "mistakes"]


def score(name: str, seeds: range, verbose: bool) -> None:
    """Run one set of cases, and print its rates."""
    outcomes = defaultdict(list)
    for case in importlib.import_module(f"_planted.{name}").CASES:
        for seed in seeds:
            with tempfile.TemporaryDirectory() as folder:
                findings = evotrace.analyze(case.record(Path(folder, "run.zarr"), seed)).findings
            alarms = [finding.code for finding in findings if finding.is_alarm]
            named = alarms[:1] if name == "mistakes" else alarms
            is_right = case.fault in named if case.fault else not alarms
            outcomes[case.fault].append(is_right)
            if verbose and not is_right:
                print(f"  {case}, seed {seed}: planted {case.fault}, raised {alarms}")

    healthy = outcomes.pop(None)
    for fault in filter(outcomes.__contains__, ALARMS):
        report(f"{name}: {fault}, of {len(outcomes[fault])}", 100 * np.mean(outcomes[fault]), "%")
    planted = np.concatenate(list(outcomes.values()))
    report(f"{name}: faults found, of {len(planted)}", 100 * planted.mean(), "%", at_least=90)
    false_alarms = 100 * (1 - np.mean(healthy))
    report(f"{name}: healthy runs with an alarm, of {len(healthy)}", false_alarms, "%", at_most=5)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=SETS, help="default: all")
    parser.add_argument("--seeds", type=int, default=3, help="runs of each case")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="list each wrong answer")
    arguments = parser.parse_args()
    for name in [arguments.set] if arguments.set else SETS:
        first = arguments.first_seed
        score(name, range(first, first + arguments.seeds), arguments.verbose)
