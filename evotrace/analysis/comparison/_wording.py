"""A comparison's outcome in sentences."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from evotrace._text import number, percent
from evotrace.analysis.comparison._differences import Difference, Measure
from evotrace.analysis.comparison._runs import listed, named

if TYPE_CHECKING:
    from evotrace.analysis.comparison._comparison import Comparison

_CLAIMS = {
    "best": "{} beats {}",
    "violation": "{} comes closer to feasible than {}",
    "coverage": "{} fills more of its archive than {}",
    "igd_plus": "{} has a lower IGD+ than {}",
    "ecdf_area": "{} improves sooner than {}",
    "evaluations_to_target": "{} reaches the target sooner than {}",
}
_DIGITS_OF_A_FLOAT = 17
HOW_TO_GROUP = 'To compare groups, tag the runs: evotrace.trace(..., tags={"algorithm": "ga"}).'


def digits_for(values: Iterable[float], least: int = 3) -> int:
    """The significant digits that show how the values differ, such as 79.481 and 79.487."""
    finite = np.unique([value for value in values if np.isfinite(value)])
    if len(finite) < 2:
        return max(least, 4)
    halves = finite / 2
    shared = np.log10(max(np.abs(halves).max(), 5e-324)) - np.log10(max(np.ptp(halves), 5e-324))
    for digits in range(int(np.clip(np.ceil(shared) + 2, least, 15)), _DIGITS_OF_A_FLOAT):
        if len({number(value, digits) for value in finite.tolist()}) == len(finite):
            return digits
    return _DIGITS_OF_A_FLOAT


def p_text(p: float) -> str:
    """A p-value to two digits."""
    return "<0.0001" if p < 1e-4 else f"{p:.2g}"


def results_verdict(comparison: "Comparison") -> str:
    """Whether the leader wins, or that the runs cannot tell."""
    best, leader = comparison.results[0], comparison.leader
    samples = comparison.samples(best)
    medians = {label: own.quartiles[1] for label, own in samples.items()}
    digits = digits_for(medians.values())
    shown = {label: number(median, digits) for label, median in medians.items()}
    others = sorted(set(medians) - {leader}, key=lambda g: (-best.better * medians[g], g))
    after = f"after {comparison.axis.amount(comparison.budget)}"
    tests = comparison.result_differences
    if not np.isfinite(best.values).any() and not any(test.is_significant for test in tests):
        return f"No run has a feasible, finite {best.label} {after}."
    if not others:
        return f"The median {best.label} is {shown[leader]} {after}. There is one group only."
    if comparison.doubts and not tests:
        return f"No winner is named, because {listed(dict.fromkeys(comparison.doubts.values()))}."
    for measure in comparison.results:
        if not (wins := _wins(comparison, measure, leader, others)):
            continue
        beaten = [test.b for test in wins]
        rest = [label for label in others if label not in beaten]
        tie = f" It is not shown to beat {named(rest)}." if rest else ""
        claim = _CLAIMS[measure.name].format(leader, named(beaten))
        values = f"{shown[leader]} against {listed(shown[label] for label in beaten)} {after}"
        if measure is not best:
            return f"{claim}, but no difference in {best.label} is shown: {values}.{tie}"
        if all((medians[leader] - medians[label]) * best.better > 0 for label in beaten):
            return f"{claim}: median {best.label} {values}.{tie}"
        chances = listed(percent(max(test.superiority, 1 - test.superiority)) for test in wins)
        return (
            f"{claim}: its run is the better in {chances} of pairs, ties counting half, though "
            f"the median {best.label} is {values}.{tie}"
        )
    opening = (
        "There are too few runs to tell" if comparison.has_too_few_runs else "No winner is shown"
    )
    against = f"{shown[leader]} against {listed(shown[label] for label in others)} {after}"
    objections = (
        f" Still, {_CLAIMS[measure.name].format(label, leader)}."
        for measure in comparison.results[1:]
        for label in others
        if _wins(comparison, measure, label, [leader])
    )
    return f"{opening}: {leader} has a median {best.label} of {against}.{next(objections, '')}"


def behaviour_verdict(comparison: "Comparison", has_too_few_runs: bool) -> str:
    """In what the groups' searches differ."""
    if not comparison.behaviour_differences:
        return ""
    names = {test.measure for test in comparison.behaviour_differences if test.is_significant}
    if differing := [measure.label for measure in comparison.behaviour if measure.name in names]:
        return f"In behaviour, the groups differ in {listed(differing, 8)}."
    if has_too_few_runs:
        return "There are too few runs for a difference in behaviour to pass the corrected test."
    return "No difference in behaviour is shown."


def notes_on_tests(comparison: "Comparison") -> Iterator[str]:
    """Which tests are made, and what the runs rule out."""
    groups = comparison.groups
    single = [label for label, members in groups.items() if len(members) == 1]
    if single and len(groups) > 1:
        yield f"A group of one run is described but not tested: {named(single)}."
    for label, why in comparison.doubts.items():
        yield f"The results of {label} are not tested, because {why}."
    if comparison.is_paired:
        yield "The instances differ, so each run is set only against those on its own instance."
    if comparison.result_differences and comparison.has_too_few_runs:
        more = "instances or seeds" if comparison.is_paired else "seeds"
        yield f"With so few runs, no difference could pass the corrected test. Run more {more}."
    can_test = len(groups) - len({*single, *comparison.doubts}) > 1
    if comparison.is_paired and can_test and not comparison.result_differences:
        yield "The groups share no instance. To compare them, give trace the optimum."


def _wins(
    comparison: "Comparison", measure: Measure, winner: str, others: Iterable[str]
) -> list[Difference]:
    tests = (comparison.difference(measure.name, winner, label) for label in others)
    return [
        test
        for test in tests
        if test and test.is_significant and (test.superiority - 0.5) * measure.better > 0
    ]
