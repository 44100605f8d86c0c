"""What a run's settings mean, so that advice can name one and give its new value."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from evotrace._text import number, shorten
from evotrace.model import Run

Changes = dict[str, Any]

TOURNAMENT = 3
MUTATED_SHARE = 0.5
WEIGHT = 0.7
# Polynomial mutation with a lower index is close to drawing the variable anew. If steps seem to
# need that, the short ones are not the mutation's.
LOWEST_ETA = 5.0
PROPORTIONAL = ("selRoulette", "selStochasticUniversalSampling")
_MUTATION = re.compile(r"(?<!per)mut|^PM\b|^gaussian\b", re.I)
_CROSSOVER = re.compile(r"\b(mate|cx)|cross|recombin", re.I)
_EMITTER = re.compile(r"Emitter(_\d+)?\.(iso_)?sigma$")
_GENE_RATES = ("indpb", "prob_var")
_CHILD_RATES = ("mutpb", "mutation.prob")


class Settings:
    """Each method that gives ``Changes`` gives none when the run has no setting for the job."""

    def __init__(self, run: Run) -> None:
        self._run, self._values = run, run.settings
        self.source = run.provenance.get("source")

    @property
    def selects_by_rank(self) -> bool:
        """Whether the library always keeps the better ones, as CMA-ES and scipy's DE do."""
        libraries = ("cma", "pycma", "cmaes", "scipy", "openevolve")
        return "sigma0" in self._values or self.source in libraries

    @property
    def uses_gradients(self) -> bool:
        """Whether steps follow gradients, for which the search evaluates known genomes again."""
        return any(key.startswith("Gradient") and "Emitter" in key for key in self._values)

    @property
    def selects_by_dominance(self) -> bool:
        """Whether the selection is one that is made for several objectives."""
        is_known = self.key_of(("selNSGA2", "selNSGA3", "selSPEA2", "selTournamentDCD"))
        return bool(is_known) or self.source == "pymoo"

    def key_of(self, operators: Collection[str]) -> str | None:
        """The setting that holds one of these operators."""
        named = (item for item in self._values.items() if isinstance(item[1], str))
        return next((key for key, name in named if name in operators), None)

    def is_mutation(self, operator: str) -> bool:
        """Whether an operator, or the setting that holds it, is called a mutation."""
        return bool(_MUTATION.search(f"{operator} {self.key_of([operator])}"))

    def is_variation(self, operator: str) -> bool:
        """The same for a mutation or a crossover."""
        names = f"{operator} {self.key_of([operator])}"
        return self.is_mutation(operator) or bool(_CROSSOVER.search(names))

    def named(self, operator: str | None) -> str:
        """An operator in quotes, with the name that the program knows it by."""
        if operator is None:
            return "An operator"
        key = self.key_of([operator])
        return f'"{key}" ({operator})' if key and key != operator else f'"{operator}"'

    def scaled_steps(self, factor: float) -> Changes:
        """Make mutations so many times as long."""
        if keys := self._numbers(*filter(_EMITTER.search, self._values)):
            return {key: _rounded(np.multiply(self._values[key], factor)) for key in keys}
        for key in self._numbers(*self._of_mutation("sigma"), "sigma", "sigma0"):
            return {key: _rounded(np.multiply(self._values[key], factor))}
        for key in self._numbers(*self._of_mutation("eta")):
            eta = np.add(self._values[key], 1) / factor - 1
            return {key: _rounded(eta)} if np.min(eta) >= LOWEST_ETA else {}
        return {}

    def differential_weight(self) -> Changes:
        """Raise a differential evolution's weight that is far below the usual."""
        keys = self._numbers("mutation") if "recombination" in self._values else []
        return {key: WEIGHT for key in keys if np.max(self._values[key]) < WEIGHT / 2}

    def fewer_repeats(self) -> Changes:
        """Refuse duplicates, where the library can."""
        key = "eliminate_duplicates"
        return {key: True} if self._values.get(key) is False else {}

    def fewer_genes(self) -> Changes:
        """Let a mutation change about one gene."""
        rate = self._one_gene
        keys = self._numbers(*self._of_mutation(*_GENE_RATES))
        return {key: rate for key in keys if np.mean(self._values[key]) > 2 * rate}

    def more_mutation(self) -> Changes:
        """Mutate half of the children, in about one gene each."""
        wanted = dict.fromkeys(self._of_mutation(*_GENE_RATES), self._one_gene)
        wanted |= dict.fromkeys(_CHILD_RATES, MUTATED_SHARE)
        keys = self._numbers(*wanted)
        changes = {key: wanted[key] for key in keys if np.mean(self._values[key]) < wanted[key] / 2}
        # In DEAP's (μ, λ) and (μ + λ) loops a child is crossed or mutated, never both.
        if "mutpb" in changes and len(self._numbers("lambda_", "cxpb")) == 2:
            changes |= {"cxpb": 1 - MUTATED_SHARE} if self._values["cxpb"] > MUTATED_SHARE else {}
        return changes

    def replaced(self, operators: Collection[str], new: str) -> Changes:
        """Use another operator. One that the program calls by its own name is not a setting."""
        key = self.key_of(operators)
        return {key: new} if key and key not in operators else {}

    def tournaments(self) -> Changes:
        """Select by tournaments, in place of a selection that is weak or wrong."""
        if changes := self.replaced([*PROPORTIONAL, "selRandom", "selWorst"], "selTournament"):
            return changes | {f"{key}.tournsize": TOURNAMENT for key in changes}
        sizes = [key for key in self._values if key.endswith(("tournsize", "tournament_size"))]
        return {key: TOURNAMENT for key in self._numbers(*sizes) if self._values[key] == 1}

    def advice(self, changes: Changes, otherwise: str) -> str:
        """The changes as a sentence, or the general advice if there are none."""
        if not changes:
            return otherwise
        *first, last = (self._phrase(key, value) for key, value in changes.items())
        text = f"{', '.join(first)} and {last}." if first else f"{last}."
        return text[0].upper() + text[1:]

    @property
    def _one_gene(self) -> float:
        size = self._run.space.n_variables or np.median(
            np.diff(self._run.genomes.tokens().ends, prepend=0) - 1
        )
        return float(_rounded(1 / max(size, 2)))

    def _of_mutation(self, *keywords: str) -> list[str]:
        """The keys of these keywords that belong to a mutation. Crossovers have some too."""
        parts = (key.rpartition(".") for key in self._values)
        return [
            f"{owner}.{keyword}"
            for owner, _, keyword in parts
            if keyword in keywords and _MUTATION.search(f"{owner} {self._values.get(owner)}")
        ]

    def _numbers(self, *keys: str) -> list[str]:
        """Those of the keys that hold a number, or one for each variable."""

        def is_number(value: Any) -> bool:
            items = value if isinstance(value, list) and value else [value]
            return all(type(item) in (int, float) for item in items)

        return [key for key in keys if is_number(self._values.get(key))]

    def _phrase(self, key: str, new: Any) -> str:
        if key not in self._values:
            return f"set `{key}` to {_shown(new)}"
        old, verb = self._values[key], "change"
        if self._numbers(key):
            verb = "raise" if np.mean(new) > np.mean(old) else "lower"
        return f"{verb} `{key}` from {_shown(old)} to {_shown(new)}"


def _rounded(value: Any) -> Any:
    """Two significant digits, of a number or of each in an array."""
    return [_rounded(item) for item in value] if np.ndim(value) else float(f"{value:.2g}")


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return shorten(f"[{', '.join(map(_shown, value))}]", 60)
    return number(value) if type(value) in (int, float) else str(value)
