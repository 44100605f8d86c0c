"""A study's outcome in sentences."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from evotrace._text import counted
from evotrace.analysis.comparison import listed, named

if TYPE_CHECKING:
    from evotrace.analysis.study._study import Study

_MOST_NOTES = 6


def verdict(study: "Study") -> str:
    """Whether the leader wins over all the problems."""
    ranks, leader = study.ranks, study.leader
    over = f"over {counted(len(study.ranking.problems), 'problem')}"
    if len(study.groups) == 1:
        return f"There is one group only, on {len(study.problems):,} problems."
    if len(ranks) < 2:
        doubts = {why: None for own in study.problems.values() for why in own.doubts.values()}
        return (
            f"No winner is named, because {listed(doubts) or 'the groups share too few problems'}."
        )
    others = [label for label in ranks if label != leader]
    beaten = [label for label in others if study.beats(leader, label)]
    shown = beaten or others
    against = f"{ranks[leader]:.2f} against {listed(f'{ranks[label]:.2f}' for label in shown)}"
    rest = [label for label in others if label not in beaten]
    if beaten:
        opening = f"{leader} beats {named(beaten)} {over}: mean rank {against}."
        tests = (study.ranking.test(leader, label) for label in beaten)
        if by_wins := [test.b for test in tests if test and not test.is_significant]:
            whom = "" if by_wins == beaten else f" against {named(by_wins)}"
            opening += f" What shows it{whom} is that it wins on most problems and loses on none."
    else:
        opening = f"No winner is shown {over}: {leader} has a mean rank of {against}."
    if not rest:
        return opening
    record = study.record(leader, rest[0])
    tie = f" It is not shown to beat {named(rest)}." if beaten else ""
    if record.wins or record.losses:
        tie += (
            f" Against {rest[0]} it wins on {counted(len(record.wins), 'problem')}, ties on "
            f"{len(record.ties)} and loses on {len(record.losses)}."
        )
    return opening + tie


def notes(study: "Study") -> Iterator[str]:
    """What the ranks leave out, and each problem's notes, told once."""
    ranking, problems = study.ranking, study.problems
    if ranking.groups:
        if groups := [label for label in study.groups if label not in ranking.groups]:
            yield f"Not ranked, for lack of usable results on most problems: {named(groups)}."
        if names := [name for name in problems if name not in ranking.problems]:
            yield f"The ranks leave out problems that some groups lack: {named(names, 4)}."
    holders: dict[str, list[str]] = {}
    for name, problem in problems.items():
        for note in problem.result_notes:
            holders.setdefault(note, []).append(name)
    told = sorted(holders.items(), key=lambda item: -len(item[1]))
    for note, names in told[:_MOST_NOTES]:
        yield note if len(names) == len(problems) else f"On {named(names, 4)}: {note}"
    if rest := dict.fromkeys(name for _, names in told[_MOST_NOTES:] for name in names):
        yield f"There are further notes on {named(rest, 4)}: see each problem's own."
