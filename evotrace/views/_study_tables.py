"""The tables of a study as text, for the page, the terminal and LaTeX alike."""

from typing import Any

import numpy as np

from evotrace._text import counted, number, percent
from evotrace.analysis.comparison import BEHAVIOUR_LABELS, Comparison, digits_for, named, p_text
from evotrace.analysis.study import FEATURES, Study
from evotrace.views._comparison_tables import Cell, Table, ert_table, outcome_record

_COMMON_FINDING = 0.5
_FEATURES_BESIDE_STANDINGS = ("shape.rank_fdc", "shape.nn_rank_cor", "shape.coupled_raw")


def _reference_first(study: Study) -> list[str]:
    return list(dict.fromkeys([study.reference, *study.ordered]))


def ranks_table(study: Study) -> Table:
    """A row for each group, which is set against the reference."""
    ranking, reference, rows, records = study.ranking, study.reference, [], []
    firsts = (ranking.table == ranking.table.min(axis=1, keepdims=True, initial=np.inf)).sum(axis=0)
    best_on = dict(zip(ranking.groups, firsts.tolist(), strict=True))
    for label in study.ordered:
        record = None if label == reference else study.record(label, reference)
        test, rank = ranking.test(label, reference), study.ranks.get(label)
        is_significant = bool(test and test.is_significant)
        rows.append(
            [
                Cell(label),
                Cell("–" if rank is None else f"{rank:.2f}", is_bold=label == study.leader),
                Cell(number(best_on.get(label))),
                Cell(str(record or "")),
                Cell(p_text(test.p_adjusted) if test else "", "*" * is_significant, is_significant),
            ]
        )
        counts = {key: record and len(getattr(record, key)) for key in ("wins", "ties", "losses")}
        records.append(
            {"group": label, "mean_rank": rank, "best_on": best_on.get(label), "against": reference}
            | counts
            | {"p_nemenyi": test and test.p_value, "p_adjusted": test and test.p_adjusted}
        )
    caption = (
        f"Groups are ranked on {counted(len(ranking.problems), 'problem')} by their median result, "
        f"and 1 is best. W/T/L counts a group's wins, ties and losses against {reference}. p is "
        f"that of the gap between their mean ranks; * marks p ≤ {study.level:g}. {friedman(study)}"
    )
    head = ["group", "mean rank", "best on", "W/T/L", "p"]
    return Table("Ranks", caption.strip(), head, rows, records=records)


def friedman(study: Study) -> str:
    """Friedman's test in a sentence, or nothing if it cannot be made."""
    statistic, p = study.ranking.friedman
    test = f"χ²({len(study.ranks) - 1}) = {statistic:.2f}, p = {p_text(p)}".replace("= <", "< ")
    return f"Friedman's test gives {test}." if study.ranking.is_tested else ""


def pairs_table(study: Study) -> Table:
    """A row for each pair of ranked groups."""
    rows, records = [], []
    for test in study.ranking.tests:
        record = study.record(test.a, test.b)
        p = Cell(p_text(test.p_adjusted), "*" * test.is_significant, test.is_significant)
        texts = test.a, test.b, f"{test.gap:.2f}", str(record), p_text(test.p_value)
        rows.append([*map(Cell, texts), p])
        records.append(vars(test) | {key: len(names) for key, names in vars(record).items()})
    caption = (
        "The gap between two groups' mean ranks, and the first one's wins, ties and losses. p is "
        "the largest of Nemenyi's, Friedman's, and that of a test on the two groups' own runs."
    )
    head = ["group", "against", "gap", "W/T/L", "Nemenyi's p", "p"]
    return Table("Pairs of groups", caption, head, rows, n_keys=2, records=records)


def problems_table(study: Study, measure: str = "best") -> Table:
    """A row for each problem that has this result, and a column for each group."""
    labels, reference = _reference_first(study), study.reference
    problems = {
        name: own
        for name, own in study.problems.items()
        if measure in {m.name for m in own.results}
    }
    rows, records = [], []
    meanings: dict[str, list[str]] = {}
    for name, problem in problems.items():
        cells, numbers = _problem_row(problem, measure, reference)
        rows.append([Cell(name), *(cells.get(label, Cell("–")) for label in labels)])
        records += [{"problem": name} | own for own in numbers]
        own = problem.measure(measure)
        meaning = f"{own.label} ({'more' if own.better > 0 else 'less'} is better)"
        meanings.setdefault(meaning, []).append(name)
    marks = [[cell.mark[:1] for cell in column] for column in list(zip(*rows, strict=True))[1:]]
    counts = ["/".join(str(column.count(mark)) for mark in "+≈−") for column in marks[1:]]
    footer = [[Cell("W/T/L"), Cell(""), *map(Cell, counts)]]
    if measure == "best":
        ranks = (f"{study.ranks[label]:.2f}" if label in study.ranks else "–" for label in labels)
        footer.append([Cell("mean rank"), *map(Cell, ranks)])
    usual, *others = sorted(meanings, key=lambda meaning: -len(meanings[meaning]))
    exceptions = "".join(f" On {named(meanings[other])} it is the {other}." for other in others)
    caption = (
        f"The median {usual}, with the interquartile range in brackets.{exceptions} The best is "
        f"bold. +, ≈ and − mark a group that is better than {reference}, not shown to differ, and "
        f"worse, by the corrected Mann-Whitney test at {study.level:g}."
    )
    if any(problem.cohort.cut_short for problem in problems.values()):
        caption += " † marks a group with runs that did not finish."
    title = "Results on each problem" if measure == "best" else f"{own.label} on each problem"
    return Table(title, caption, ["problem", *labels], rows, footer, 1, True, records)


def _problem_row(
    problem: Comparison, name: str, reference: str
) -> tuple[dict[str, Cell], list[dict[str, Any]]]:
    measure = problem.measure(name)
    samples = problem.samples(measure)
    medians = {label: sample.quartiles[1] for label, sample in samples.items()}
    standing = (
        problem.ranks if name == "best" else {g: -measure.better * m for g, m in medians.items()}
    )
    digits, records = digits_for(medians.values()), []
    unfinished = {entry.group for entry in problem.cohort.cut_short}
    cells = dict.fromkeys(unfinished, Cell("–", "†"))
    for label, sample in samples.items():
        low, median, high = sample.quartiles
        test = problem.difference(name, label, reference) if reference in samples else None
        mark = "≈" if test else ""
        if test and test.is_significant:
            mark = "+" if (test.superiority - 0.5) * measure.better > 0 else "−"
        spread = f" ({number(high - low, 2)})" if len(sample.values) > 1 else ""
        is_best = standing[label] == min(standing.values())
        cells[label] = Cell(
            number(median, digits) + spread, mark + "†" * (label in unfinished), is_best
        )
        with np.errstate(all="ignore"):
            mean = float(sample.values.mean())
            deviation = float(sample.values.std(ddof=1)) if spread else None
        records.append(
            {"group": label, "measure": measure.label, "budget": problem.budget}
            | {"runs": len(sample.values), "q1": low, "median": median, "q3": high}
            | {"mean": mean, "standard_deviation": deviation, "is_best": is_best}
            | outcome_record(test)
        )
    return cells, records


def standings_table(study: Study, label: str) -> Table:
    """One group on each problem, its wins first, beside its behaviour and the main features."""
    why, rows = study.why, []
    order = sorted(
        why.standings[label].items(), key=lambda p: (len(p[1].beaten_by), -len(p[1].beats))
    )
    for name, own in order:
        outcome = f"loses to {named(own.beaten_by, 3)}" if own.beaten_by else own.outcome
        common = [f"{c} {percent(s)}" for c, s in own.findings.items() if s >= _COMMON_FINDING]
        index, diversity, waste = own.behaviour.values()
        texts = [number(index, 2), number(diversity, 2), percent(waste)]
        texts += [_feature(why.features[name][key]) for key in _FEATURES_BESIDE_STANDINGS]
        keys = [Cell(name), Cell(outcome, is_bold=own.outcome == "wins"), Cell(", ".join(common))]
        rows.append([*keys, *map(Cell, texts)])
    head = ["problem", "outcome", "common findings", *BEHAVIOUR_LABELS.values()]
    return Table(
        label, "", head + [FEATURES[k] for k in _FEATURES_BESIDE_STANDINGS], rows, n_keys=3
    )


def features_table(study: Study) -> Table:
    """Each problem's landscape features."""
    features = study.why.features
    rows = [
        [Cell(name), *(Cell(_feature(v)) for v in own.values())] for name, own in features.items()
    ]
    caption = (
        f"The features are computed from runs of {study.why.sampler}, so they describe it too."
    )
    records = [{"problem": name} | dict(own) for name, own in features.items()]
    return Table(
        "Landscape features", caption, ["problem", *FEATURES.values()], rows, records=records
    )


def _feature(value: float) -> str:
    return number(round(value, 2) + 0.0, 3)


def study_tables(study: Study) -> dict[str, Table]:
    """The tables of results for a paper, by name."""
    tables = {"results": problems_table(study), "ranks": ranks_table(study)}
    if any(problem.performance.fronts for problem in study.problems.values()):
        tables["igd_plus"] = problems_table(study, "igd_plus")
    return tables | {
        "pairs": pairs_table(study),
        "ert": ert_table(study.problems, _reference_first(study)),
    }
