"""An analysis as strict JSON."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

import evotrace
from evotrace._text import counted
from evotrace.analysis._sharing import shared_provenance, store_name
from evotrace.analysis.solutions import answers, value_text
from evotrace.model import Run, Tree

if TYPE_CHECKING:
    from evotrace.analysis._analysis import Analysis

_SERIES = (
    "best_fitness",
    "median_fitness",
    "median_novelty",
    "exploration_rate",
    "exploration_rate_interval",
    "exploration_index",
    "exploration_index_interval",
    "repeat_rate",
    "diversity",
    "intrinsic_dimension",
)
_MOST_GENES = 10_000


def strict_json(value: Any) -> Any:
    """Plain dicts, lists and numbers, with None for NaN and infinities, which JSON lacks."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return np.where(np.isfinite(value), value.astype(object), np.array(None)).tolist()
    if isinstance(value, np.ndarray) and value.dtype.kind in "biu":
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        return strict_json(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): strict_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict_json(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


def cautions(run: Run) -> list[str]:
    """What a reader must know of a record that is unfinished, has no generations, or is unsure."""
    lines = []
    if run.status == "running":
        lines.append("This run has not ended: it is still being written, or it was killed.")
    if run.status == "failed":
        error = shared_provenance(run.provenance)["error"]
        lines.append(f"This run failed with {error}." if error else "This run failed.")
    if not run.n_recorded_generations:
        lines.append(
            "The run recorded no generations, so each one here is a batch of "
            f"{counted(int(run.born_end[0]), 'individual')}."
        )
    elif run.status != "finished" and run.n_generations > run.n_recorded_generations:
        lines.append("The last generation is unfinished: its births join the population before it.")
    return lines + [caveat.message for caveat in run.caveats]


def as_dict(analysis: "Analysis") -> dict[str, Any]:
    """The contents of analysis.json."""
    run, features, late_map = analysis.run, analysis.features, analysis.late_map
    has_front = run.objectives.is_pareto
    series = {name: getattr(analysis, name) for name in _SERIES}
    series["hypervolume"] = analysis.hypervolume if has_front else None
    series["feasible_share"] = analysis.feasible_share if run.constraints.shape[1] else None
    summary = {
        "evotrace": evotrace.__version__,
        "run": {
            "store": store_name(run.path),
            "number": run.number,
            "status": run.status,
            "tags": run.tags,
            "individuals": len(run),
            "distinct_genomes": len(analysis.points),
            "evaluations": run.n_evaluations,
            "generations": run.n_generations,
            "kind": run.space.kind,
            "variables": run.space.n_variables,
            "objectives": run.objectives.names,
            "constraints": run.objectives.constraint_names,
            "lexicographic": run.objectives.lexicographic,
            "maximize": run.objectives.maximize,
            "provenance": shared_provenance(run.provenance),
        },
        "method": analysis.method,
        "seed": analysis.seed,
        "distance": analysis.points.name,
        "novelty_threshold": analysis.novelty_threshold,
        "novelty_is_exact": analysis.novelty_sample is None,
        "verdict": analysis.verdict,
        "cautions": cautions(run),
        "caveats": [caveat._asdict() for caveat in run.caveats],
        "findings": [finding.to_dict() for finding in analysis.findings],
        "best": _best(analysis),
        "solutions": analysis.solution_ids,
        "answers": answers(analysis),
        "importance": analysis.sensitivity.to_dict(),
        "families": [vars(family) for family in analysis.families],
        "limits": [vars(limit) for limit in analysis.limits],
        "fixed": {
            name: {"from": found.fixed_from, "at": found.fixed_value}
            for name, found in analysis.distributions.items()
            if found.fixed_from is not None
        },
        "descent": analysis.descent.to_dict(),
        "archive": analysis.archive_dict(),
        "front": analysis.front if has_front else None,
        "hypervolume_reference": analysis.hypervolume_reference if has_front else None,
        **{name: values for name, values in series.items() if values is not None},
        "map": analysis.map.to_dict(),
        "late_map": late_map and late_map.to_dict(),
        "features": features,
        "feature_reasons": features.reasons,
        "feature_notes": features.notes,
        "operators": analysis.operators.to_dict(),
        "ancestry": analysis.ancestry.to_dict(),
        "notes": analysis.notes,
    }
    plain: dict[str, Any] = strict_json(summary)
    return plain


def _best(analysis: "Analysis") -> dict[str, Any]:
    run, best, noise = analysis.run, analysis.run.best(), analysis.noise
    is_huge = run.genomes.is_matrix and (run.space.n_variables or 0) > _MOST_GENES
    genome = None if is_huge else run.genomes[best]
    return {
        "id": best,
        "generation": run.born[best],
        "evaluations": run.spent[best],
        "fitness": run.fitness[best],
        "constraints": run.constraints[best],
        "feasible": run.violation[best] == 0,
        "variables": {name: column.values[best] for name, column in analysis.variables.items()},
        "genome": value_text(genome) if isinstance(genome, Tree | set) else genome,
        "noise": noise and noise.note,
    }
