"""What a designer asks of the result, in sentences."""

from typing import TYPE_CHECKING

import numpy as np

from evotrace._text import number, percent, shorten
from evotrace.analysis.solutions._limits import Limit

if TYPE_CHECKING:
    from evotrace.analysis.solutions._measures import SolutionMeasures

_MOST_NAMED = 6
_MOST_OBJECTIVES = 4
# A limit is worth a mention when this share of a front is at it.
_NOTABLE = 0.25


def answers(analysis: "SolutionMeasures") -> dict[str, str]:
    """By topic, such as families, importance and constraints. Silent ones are absent."""
    found = {
        "archive": _archive(analysis),
        "families": _families(analysis),
        "importance": _importance(analysis),
        "no effect": _idle(analysis),
        "bounds": _bounds(analysis),
        "constraints": _constraints(analysis),
    }
    return {topic: text for topic, text in found.items() if text}


def _some(items: list[str], separator: str = ", ") -> str:
    more = len(items) - _MOST_NAMED
    named = separator.join(shorten(item, 200) for item in items[:_MOST_NAMED])
    return named + f" and {more:,} more" * (more > 0)


def _archive(analysis: "SolutionMeasures") -> str:
    if (archive := analysis.run.archive) is None:
        return ""
    rates = analysis.insertions["rate"].sort_values(ascending=False, kind="stable")
    each = [f"{percent(rate)} for {name}" for name, rate in rates.items() if name != "no operator"]
    return f"{archive.summary()}." + f" The insertion rate was {_some(each)}." * bool(each)


def _families(analysis: "SolutionMeasures") -> str:
    if not (families := analysis.families):
        return ""
    each = [f"{f.name} ({len(f.ids):,}): {f.description}." for f in families]
    rest = len(analysis.solution_ids) - sum(len(family.ids) for family in families)
    each += [f"{rest:,} more belong to none."] * (rest > 0)
    return " ".join([f"The front has {len(families)} families of designs.", *each])


def _importance(analysis: "SolutionMeasures") -> str:
    if not analysis.has_variables:
        return ""
    found, sentences = analysis.sensitivity, []
    for name, effect in list(found.objectives.items())[:_MOST_OBJECTIVES]:
        order = np.argsort(-effect.shares, kind="stable")
        top = [k for k in order if effect.shares[k] >= effect.shares[order[0]] / 10 > 0]
        if effect.reason:
            sentences.append(f"Cannot tell what {name} depends on: {effect.reason}.")
        elif top:
            shares = [f"{found.variables[k]} ({percent(effect.shares[k])})" for k in top]
            sentences.append(f"{name} depends most on {_some(shares)}.")
    if len(found.objectives) > _MOST_OBJECTIVES:
        sentences.append("analysis.importance has the other objectives.")
    return " ".join(sentences)


def _idle(analysis: "SolutionMeasures") -> str:
    run, found = analysis.run, analysis.sensitivity
    if not found.idle:
        return ""
    outputs = "objective or constraint" if run.constraints.shape[1] else "objective"
    finite = "" if np.isfinite(run.fitness).all() else ", where the fitness is finite"
    return f"No effect of {_some(found.idle)} was found on any {outputs}{finite}."


def _where(analysis: "SolutionMeasures", limit: Limit) -> str:
    if not analysis.has_front:
        return ""
    return " on the whole front" if limit.share == 1 else f" on {percent(limit.share)} of the front"


def _notable(limits: list[Limit]) -> list[Limit]:
    return sorted((limit for limit in limits if limit.share >= _NOTABLE), key=lambda x: -x.share)


def _bounds(analysis: "SolutionMeasures") -> str:
    groups: dict[tuple[str, str], list[str]] = {}
    for limit in _notable([x for x in analysis.limits if "bound" in x.kind]):
        if limit.name not in analysis.sensitivity.idle:
            key = f"{limit.kind} ({number(limit.bound, 6)})", _where(analysis, limit)
            groups.setdefault(key, []).append(limit.name)
    texts = [
        f"{_some(names)} {'are at their' if len(names) > 1 else 'is at its'} {bound}{where}"
        for (bound, where), names in groups.items()
    ]
    return f"{_some(texts, '; ')}." if texts else ""


def _constraints(analysis: "SolutionMeasures") -> str:
    limits = [limit for limit in analysis.limits if "bound" not in limit.kind]
    if analysis.run.violation[analysis.run.best()] > 0:
        broken = [f"{x.name} by {number(-x.slack)}" for x in limits if x.slack < 0]
        return f"No individual is feasible. The best violates {_some(broken)}."
    inequalities = [limit for limit in limits if limit.kind == "constraint"]
    binding = [f"{x.name} binds{_where(analysis, x)}" for x in _notable(inequalities)]
    loose = [x.name for x in inequalities if x.share < _NOTABLE]
    hidden = [x.name for x in inequalities if np.isnan(x.share)]
    mostly = " on most of the front" * any(0 < x.share < _NOTABLE for x in inequalities)
    sentences = [
        f"{_some(binding, '; ')}." * bool(binding),
        f"Room to spare{mostly}: {_some(loose)}." * bool(loose),
        f"Never below 0, so the room left is unknown: {_some(hidden)}." * bool(hidden),
    ]
    return " ".join(filter(None, sentences))
