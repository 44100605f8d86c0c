"""How much each variable matters to each objective and constraint."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evotrace._markup import notebook_table
from evotrace._text import percent
from evotrace.analysis.solutions._expansion import (
    Basis,
    fit,
)
from evotrace.analysis.solutions._sample import Sample
from evotrace.model import Column, FloatArray, Mark, Run

MOST_VARIABLES = 200
#: A share below this is not worth a designer's attention.
NEGLIGIBLE = 0.001
_ROUNDING = 1e-14
_MOST_OUTPUTS = 10
_FEWEST_POINTS = 30
_FOLDS = 3
_LEAST_EXPLAINED = 0.5
_WELL_EXPLAINED = 0.9
_MOST_DISAGREEMENT = 1.25


@dataclass(frozen=True, eq=False)
class Effect:
    """What the variables do to one objective or constraint.

    Attributes:
        shares: For each variable, the share of the variation that involves it; NaN if unknown.
        low: The least of the shares that three fits gave, each to two thirds of the points.
        high: The greatest of them.
        explained: The share of the variation that the fits predict at points they did not see.
        on_ranks: Whether the values are so uneven that their ranks were modelled instead.
        reason: Why no share is known.
    """

    shares: FloatArray
    low: FloatArray
    high: FloatArray
    explained: float = float("nan")
    on_ranks: bool = False
    reason: str | None = None

    @classmethod
    def unknown(cls, count: int, reason: str, explained: float = float("nan")) -> "Effect":
        shares = np.full(count, np.nan)
        return cls(shares, shares, shares, explained, reason=reason)

    @property
    def note(self) -> str:
        """How far the shares can be trusted."""
        if self.reason:
            return f"Cannot tell: {self.reason}."
        what = "the variation in rank" if self.on_ranks else "the variation"
        return f"The model predicts {percent(min(self.explained, 0.999))} of {what}."


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """The variables' effects.

    Attributes:
        variables: Their names, in the order of each effect's shares.
        objectives: The effect on each objective, by name.
        constraints: The effect on each constraint, by name.
        reasons: For each variable that cannot be judged, why.
        idle: The variables that good models of every objective and constraint do without.
    """

    variables: list[str]
    objectives: dict[str, Effect]
    constraints: dict[str, Effect]
    reasons: dict[str, str] = field(default_factory=dict)
    idle: list[str] = field(default_factory=list)

    @property
    def effects(self) -> list[tuple[str, Effect]]:
        """The objectives' and then the constraints', with their names."""
        return [*self.objectives.items(), *self.constraints.items()]

    @property
    def greatest(self) -> dict[str, float]:
        """Each variable's greatest known share in any objective or constraint, or NaN."""
        shares = np.fmax.reduce([effect.shares for _, effect in self.effects])
        return dict(zip(self.variables, shares.tolist(), strict=True))

    @property
    def ranked(self) -> list[str]:
        """The variables, those with the greatest share in any objective first."""
        shares = np.fmax.reduce([effect.shares for effect in self.objectives.values()])
        return [self.variables[k] for k in np.argsort(-shares, kind="stable")]

    def _repr_html_(self) -> str:
        names, effects = zip(*self.effects, strict=True)
        rows = zip(self.variables, *(map(percent, each.shares) for each in effects), strict=True)
        notes = " ".join(f"{name}: {effect.note}" for name, effect in self.effects)
        return notebook_table(["variable", *names], rows, notes)

    def to_dict(self) -> dict[str, Any]:
        def described(effects: dict[str, Effect]) -> dict[str, Any]:
            return {
                name: {
                    "shares": dict(zip(self.variables, effect.shares.tolist(), strict=True)),
                    "explained": effect.explained,
                    "on_ranks": effect.on_ranks,
                    "reason": effect.reason,
                }
                for name, effect in effects.items()
            }

        return {
            "objectives": described(self.objectives),
            "constraints": described(self.constraints),
            "idle": self.idle,
            "reasons": self.reasons,
        }


def sensitivity(run: Run, columns: Mapping[str, Column], is_noisy: bool) -> Sensitivity:
    """Estimate each variable's total Sobol index, over the ranges that the run explored."""
    is_usable = (run.first_seen == np.arange(len(run))) & ~run.marked(Mark.STALE | Mark.SKIPPED)
    usable = np.flatnonzero(is_usable & np.isfinite(run.fitness).all(axis=1))
    sample, needed = None, _FEWEST_POINTS + 2 * len(columns)
    if not columns:
        reason = f"a genome of kind {run.space.kind!r} has no separate variables"
    elif len(columns) > MOST_VARIABLES:
        reason = f"there are more than {MOST_VARIABLES} variables"
    elif len(usable) < needed:
        reason = f"it takes {needed:,} different genomes with a finite fitness"
    else:
        sample = Sample(columns, usable)
        reason = f"only the first {_MOST_OUTPUTS} are modelled"

    def effects(names: tuple[str, ...], table: FloatArray) -> dict[str, Effect]:
        return {
            name: _effect(sample, table[sample.ids, k])
            if sample and k < _MOST_OUTPUTS
            else Effect.unknown(len(columns), reason)
            for k, name in enumerate(names)
        }

    objectives = effects(run.objectives.names, run.fitness)
    constraints = effects(run.objectives.constraint_names, run.constraints)
    if sample is None:
        return Sensitivity(list(columns), objectives, constraints)
    every, idle = [*objectives.values(), *constraints.values()], []
    shares = np.transpose([effect.shares for effect in every])
    # Among many variables, each one's whole effect could hide in a small error.
    if all(1 - effect.explained <= min(0.1, 0.3 / len(columns)) for effect in every):
        # A share within a model's own error, which one of the fits does without, is no evidence.
        errors = np.clip([1 - effect.explained for effect in every], _ROUNDING, 5 * NEGLIGIBLE)
        is_unused = (shares < errors) & (np.transpose([e.low for e in every]) < _ROUNDING)
        unused = np.flatnonzero(is_unused.all(axis=1)).tolist()
        idle = [sample.names[k] for k in unused if is_noisy or not sample.acts(k, run)]
    tied = np.flatnonzero(sample.is_tied & np.isnan(shares).any(axis=1))
    reasons = {sample.names[k]: "it only changed together with other variables" for k in tied}
    return Sensitivity(list(columns), objectives, constraints, sample.reasons | reasons, idle)


def _effect(sample: Sample, y: FloatArray) -> Effect:
    count, points = len(sample.names), np.flatnonzero(np.isfinite(y))
    if not len(sample.basis.owners):
        return Effect.unknown(count, "no variable can be judged")
    if len(points) < _FEWEST_POINTS:
        return Effect.unknown(count, "too few of its values are finite")
    y = y[points] / (np.abs(y[points]).max() or 1)
    if not np.ptp(y):
        return Effect(np.zeros(count), np.zeros(count), np.zeros(count), 1.0)
    basis, weights = sample.basis.at(points), sample.weights[points]
    folds, explained = _validated(basis, y, weights, count)
    levels = np.unique(y, return_inverse=True)[1]
    mass = np.bincount(levels, weights)
    ranks, on_ranks = (np.cumsum(mass) - mass / 2)[levels], False
    # A penalty or a pole can dwarf everything else.
    if explained < _WELL_EXPLAINED and np.corrcoef(ranks, y)[0, 1] < 0.9:
        ranked = _validated(basis, ranks, weights, count)
        if on_ranks := explained < _LEAST_EXPLAINED or 1 - ranked[1] < (1 - explained) / 2:
            folds, explained = ranked
    if explained < _LEAST_EXPLAINED:
        reason = f"the best model found predicts only {percent(max(explained, 0))} of it"
        return Effect.unknown(count, reason, explained)
    folds[:, [name in sample.reasons for name in sample.names]] = np.nan
    if (folds[:, sample.is_tied] >= NEGLIGIBLE).any():
        folds[:, sample.is_tied] = np.nan
    low, shares, high = np.sort(folds, axis=0)
    if np.nansum(high - low) > _MOST_DISAGREEMENT * max(np.nansum(shares), 1):
        reason = "fits to different points credit different variables"
        return Effect.unknown(count, reason, explained)
    return Effect(shares, low, high, explained, on_ranks)


def _validated(
    basis: Basis, y: FloatArray, weights: FloatArray, count: int
) -> tuple[FloatArray, float]:
    """``(folds, variables)`` shares, and how well the fits predict the points left out."""
    y = y - np.average(y, weights=weights)
    y /= np.average(y**2, weights=weights) ** 0.5
    fold_of = np.arange(len(y)) % _FOLDS
    shares, errors = np.zeros((_FOLDS, count)), np.zeros(len(y))
    for fold in range(_FOLDS):
        seen, unseen = np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)
        terms, coefficients = fit(basis.at(seen), y[seen], weights[seen])
        errors[unseen] = y[unseen] - coefficients @ basis.at(unseen).values(terms)
        variances = coefficients[1:] ** 2
        for term, share in zip(terms[1:], variances / variances.sum(), strict=True):
            shares[fold, basis.owners[list(term)]] += share
    return shares.clip(max=1), 1 - float(np.average(errors**2, weights=weights))
