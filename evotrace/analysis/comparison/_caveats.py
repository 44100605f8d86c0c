"""What the runs' caveats and failures mean for a comparison."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from evotrace.analysis.comparison._cohort import Cohort, Entry
from evotrace.analysis.comparison._runs import listed, name_of
from evotrace.model import CaveatCode, Run

_DOUBTS = {
    CaveatCode.UNSURE_DIRECTION: "it is not known whether larger or smaller fitness is better",
    CaveatCode.UNSURE_FITNESS: "the recorded fitness may not be the objective's",
    CaveatCode.UNSURE_BOUNDARIES: "a recorded run may hold several optimisations, or part of one",
}


def suspects_of(entries: Sequence[Entry]) -> dict[int, str]:
    """The positions of the runs whose results a caveat undermines, each with the reason."""
    doubts, unsure = dict(_DOUBTS), CaveatCode.UNSURE_DIRECTION
    # The runs of a problem agree in direction, so one that declares it settles it.
    if any(e.run.problem.maximize is not None and not e.run.has_caveat(unsure) for e in entries):
        del doubts[unsure]
    return {
        position: why
        for position, entry in enumerate(entries)
        for code, why in doubts.items()
        if entry.run.has_caveat(code)
    }


def doubts_of(groups: Mapping[str, Sequence[int]], suspects: Mapping[int, str]) -> dict[str, str]:
    """The groups that cannot be tested since half their runs are suspect, each with the reason."""
    reasons = {label: [suspects[k] for k in ks if k in suspects] for label, ks in groups.items()}
    doubts = {g: own[0] for g, own in reasons.items() if 2 * len(own) >= len(groups[g])}
    direction = _DOUBTS[CaveatCode.UNSURE_DIRECTION]
    return dict.fromkeys(groups, direction) if direction in doubts.values() else doubts


def caveat_notes(runs: Sequence[Run]) -> Iterator[str]:
    """Each caveat once, with the runs that have it."""
    holders: dict[str, list[Run]] = {}
    for run in runs:
        for caveat in run.caveats:
            holders.setdefault(caveat.message, []).append(run)
    for message, own in holders.items():
        which = "every run" if len(own) == len(runs) else listed(map(name_of, own), 3)
        yield f"Caveat on {which}: {message}"


def losses(cohorts: Iterable[Cohort]) -> str:
    """Which groups have runs that were cut short, as a sentence for the verdict."""
    totals: Counter[str] = Counter()
    statuses: dict[str, list[str]] = {}
    for cohort in cohorts:
        totals.update(entry.group for entry in cohort.complete + cohort.cut_short)
        for entry in cohort.cut_short:
            statuses.setdefault(entry.group, []).append(entry.run.status)
    clauses = []
    for label, own in sorted(statuses.items(), key=lambda item: -len(item[1])):
        total = totals[label]
        count = "all" if len(own) == total else f"{len(own):,} of the"
        which = "the one run" if total == 1 else f"{count} {total:,} runs"
        whose = f" of {label}" if len(totals) > 1 else ""
        clauses.append(f"{which}{whose} {'failed' if set(own) == {'failed'} else 'did not finish'}")
    text = listed(clauses, 6)
    return text and f"{text[0].upper()}{text[1:]}."
