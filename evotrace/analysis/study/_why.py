"""Where each group wins and loses, beside what it did there and what the problems are like."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from evotrace._text import counted, number, percent
from evotrace.analysis.comparison import (
    BEHAVIOUR_LABELS,
    DIMENSION_TAGS,
    Comparison,
    named,
    p_text,
    tag_text,
)
from evotrace.analysis.study._features import FEATURES, problem_features, widest_sampler
from evotrace.analysis.study._pairs import Pairs
from evotrace.analysis.study._separation import LEAST_FUNCTIONS, Separation, separations

_NOTABLE_SHARE = 0.4
_MOST_FINDINGS_TOLD = 2


@dataclass(frozen=True)
class Standing:
    """One group on one problem.

    Attributes:
        beats: The groups that it is shown to beat there.
        beaten_by: Those that are shown to beat it.
        findings: The share of its analysed runs that have each finding, the commonest first.
        behaviour: The medians of its exploration index, diversity and waste.
    """

    beats: list[str]
    beaten_by: list[str]
    findings: dict[str, float]
    behaviour: dict[str, float]

    @property
    def outcome(self) -> str:
        """``loses`` if any group beats it, ``wins`` if it beats one, and otherwise ``ties``."""
        return "loses" if self.beaten_by else "wins" if self.beats else "ties"


@dataclass(frozen=True)
class Why:
    """What goes with winning and losing. It suggests causes, and proves none.

    Attributes:
        standings: For each group, its standing on each problem.
        sampler: The group from whose runs the features are computed.
        features: Each problem's landscape features.
        separations: For each pair of groups that both win often, the feature that best says where.
    """

    standings: dict[str, dict[str, Standing]]
    sampler: str
    features: dict[str, dict[str, float]]
    separations: list[Separation]

    def account(self, label: str) -> str:
        """Where a group wins and loses, and the findings that go with losing."""
        own = self.standings[label]
        won, lost = ([n for n in own if own[n].outcome == how] for how in ("wins", "loses"))
        if not (won or lost):
            return f"{label} is not shown to win or lose on any problem."
        clauses = [
            f"{verb} on {_some(names, len(own))}"
            for verb, names in (("is among the winners", won), ("is beaten", lost))
            if names
        ]
        ours = [own[name] for name in lost]
        winners = [self.standings[other][name] for name in lost for other in own[name].beaten_by]
        contrasts = [
            *_contrasts(ours, [own[name] for name in won], "where it wins"),
            *_contrasts(ours, winners, "of the runs that beat it"),
        ]
        told = list(dict(reversed(contrasts)).items())[::-1][:_MOST_FINDINGS_TOLD]
        findings = f" Where it is beaten, {'; '.join(text for _, text in told)}." if told else ""
        return f"{label} {', and '.join(clauses)}.{findings}"

    @property
    def rules(self) -> list[str]:
        """Which features separate wins from losses, or why that cannot be said."""
        if not self.separations:
            return [
                "No feature is tested as a guide to the winner. That takes two groups that each "
                f"beat the other on {LEAST_FUNCTIONS} functions or more."
            ]
        ordered = sorted(self.separations, key=lambda rule: rule.p_value)
        found = [
            f"{rule.above} beats {rule.below} where the {FEATURES[rule.feature]} is above "
            f"{number(rule.threshold, 2)}, and loses where it is below. Such a rule is "
            f"{_check(rule)}."
            for rule in ordered
            if rule.is_significant
        ]
        return found or [
            "No feature is shown to tell one group's wins from another's. The nearest miss is for "
            f"{named([ordered[0].above, ordered[0].below])}, where a rule of one feature is "
            f"{_check(ordered[0])}."
        ]


def _some(names: Sequence[str], total: int) -> str:
    if len(names) == total > 1:
        return f"all {total} problems"
    return f"{counted(len(names), 'problem')} ({named(names, 4)})"


def _contrasts(
    ours: Sequence[Standing], theirs: Sequence[Standing], where: str
) -> Iterator[tuple[str, str]]:
    """The findings that are much commoner in the first standings than in the second."""
    codes = {code for standing in ours for code in standing.findings} if theirs else set()
    shares = {
        code: [float(np.mean([s.findings.get(code, 0) for s in side])) for side in (ours, theirs)]
        for code in sorted(codes)
    }
    for code, (here, there) in sorted(shares.items(), key=lambda item: item[1][1] - item[1][0]):
        if here - there >= _NOTABLE_SHARE:
            yield (
                code,
                f"{percent(here)} of its runs have the finding {code}, "
                f"against {percent(there)} {where}",
            )


def _check(rule: Separation) -> str:
    return (
        f"right on {rule.n_right} of {rule.n_problems} problems left out, where always naming the "
        f"more frequent winner is right on {rule.n_by_majority} (p = {p_text(rule.p_adjusted)})"
    ).replace("= <", "< ")


def explain(
    problems: Mapping[str, Comparison], labels: Sequence[str], across: Sequence[str], pairs: Pairs
) -> Why:
    """Set the outcomes beside the behaviour, which must have been computed, and the features."""
    standings: dict[str, dict[str, Standing]] = {label: {} for label in labels}
    for name, problem in problems.items():
        for label in problem.groups:
            standings[label][name] = _standing(problem, label)
    for a, b in combinations(labels, 2):
        record = pairs.record(a, b)
        for winner, loser, names in (a, b, record.wins), (b, a, record.losses):
            for name in names:
                standings[winner][name].beats.append(loser)
                standings[loser][name].beaten_by.append(winner)
    sampler = widest_sampler(problems)
    features = problem_features(problems, sampler)
    tags = [tag for tag in across if tag.lower() not in DIMENSION_TAGS]
    functions = {
        name: repr([tag_text(problem.runs[0], tag) for tag in tags]) if tags else name
        for name, problem in problems.items()
    }
    options = next(iter(problems.values())).options
    rules = separations(pairs, labels, features, functions, options.level, options.seed)
    return Why(standings, sampler, features, rules)


def _standing(problem: Comparison, label: str) -> Standing:
    analysed = [own for k in problem.groups[label] if (own := problem.behaviours[k])]
    counts = Counter(
        code for own in analysed for code in dict.fromkeys(f.code for f in own.findings)
    )
    members = problem.groups[label]
    medians = {
        name: problem.design.sample(problem.measure(name), members).quartiles[1]
        for name in BEHAVIOUR_LABELS
    }
    return Standing([], [], {code: n / len(analysed) for code, n in counts.most_common()}, medians)
