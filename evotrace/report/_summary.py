"""The top of the report: the verdict, the key numbers and the findings."""

from typing import TYPE_CHECKING

import numpy as np

from evotrace._markup import Html, join, tag, with_code
from evotrace._text import counted, number, percent, shorten
from evotrace.analysis import cautions, store_name
from evotrace.analysis.findings import ALARMS, REMARKS, Finding, unchecked
from evotrace.model import Run
from evotrace.report import _archive
from evotrace.report._html import header, table, tiles
from evotrace.views import objective_label

if TYPE_CHECKING:
    from evotrace.analysis import Analysis

_MOST_CHIPS = 8
_MOST_TILES = 6
_UNDEFINED = "undefined for this run"


def name_of(run: Run) -> str:
    """What the page calls the run."""
    return f"Run {run.number} of {store_name(run.path)}"


def top(run: Run, verdict: str) -> Html:
    """The header, and what the record is unsure of or lacks."""
    tags = list(run.tags.items())[:_MOST_CHIPS]
    chips = {shorten(name, 40): shorten(str(value), 60) for name, value in tags}
    notices = [tag("p", text) for text in cautions(run)]
    notice = tag("div", *notices, class_="notice") if notices else None
    return join(header(verdict, name_of(run), chips), notice)


def key_numbers(analysis: "Analysis") -> Html:
    """The few figures that describe the run."""
    run = analysis.run
    sizes = run.population_sizes
    size = f"{sizes.min():,}" + f" to {sizes.max():,}" * bool(np.ptp(sizes))
    repeats = (run.first_seen != np.arange(len(run)))[run.evaluated]
    index = analysis.exploration_index[np.isfinite(analysis.exploration_index)]
    first, last = analysis.diversity[[int(np.isnan(analysis.diversity).argmin()), -1]]
    variables = run.space.n_variables if run.genomes.is_matrix else len(analysis.variables) or None
    of_archive = _archive.key_numbers(run)
    return tiles(
        [
            *of_archive,
            _result(analysis),
            (
                "Evaluations",
                f"{run.n_evaluations:,}",
                f"{percent(repeats.mean() if repeats.size else None)} repeat a genome",
            ),
            ("Generations", f"{run.n_generations:,}", f"population {size}"),
            (
                "Genomes",
                run.space.kind,
                counted(variables, "variable") if variables is not None else "of varying size",
            ),
            (
                "Final diversity",
                number(last, 3),
                _UNDEFINED if np.isnan(first) else f"{number(first, 3)} at the start",
            ),
            (
                "Final exploration index",
                number(index[-1] if index.size else None, 3),
                "random search has 1" if index.size else _UNDEFINED,
            ),
        ][:_MOST_TILES]
    )


def _result(analysis: "Analysis") -> tuple[str, str, str]:
    run, best = analysis.run, analysis.run.best()
    if run.objectives.is_pareto:
        size = len(analysis.front)
        return "Pareto front", f"{size:,}", f"individuals, on {run.objectives.count} objectives"
    label = f"Best {objective_label(run, 0)}"
    if np.isnan(run.score[best]):
        return label, "–", "no fitness is a number"
    state = "infeasible; from" if run.violation[best] > 0 else "found in"
    state = "partly luck; " * analysis.diagnosis.is_noisy + state
    return label, number(run.fitness[best, 0], 6), f"{state} generation {run.born[best]:,}"


def findings(analysis: "Analysis") -> Html:
    """A panel for each finding."""
    return tag("div", *map(_finding, analysis.findings), class_="findings")


def not_checked(analysis: "Analysis") -> Html | None:
    """The findings that this run cannot be judged on."""
    reasons, titles = unchecked(analysis), ALARMS | REMARKS
    if not reasons:
        return None
    rows = [(titles[code], reason) for code, reason in reasons.items()]
    summary = tag("summary", f"{counted(len(rows), 'check')} could not be made on this run")
    return tag("details", summary, table([], rows, "ll"))


def _finding(finding: Finding) -> Html:
    kind = "alarm" if finding.is_alarm else "remark"
    evidence = [(name.replace("_", " "), number(x)) for name, x in finding.evidence.items()]
    return tag(
        "article",
        tag(
            "h3",
            tag("span", kind, class_="kind"),
            finding.title,
            tag("span", f"from generation {finding.generation:,}"),
        ),
        tag("p", with_code(finding.message)),
        tag("p", with_code(finding.advice), class_="advice"),
        tag("details", tag("summary", "Evidence"), table([], evidence)) if evidence else None,
        class_=f"card finding {kind}",
    )
