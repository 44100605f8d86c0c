"""An analysis as strict JSON, and as a summary for a notebook."""

import html
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

import evotrace
from evotrace._text import NO_MATHS, counted, number
from evotrace.analysis._sharing import shared_provenance, store_name
from evotrace.analysis._spacing import evenly
from evotrace.model import Run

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
_SPARK_WIDTH, _SPARK_HEIGHT = 160, 22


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
    """What a reader must know of a record that is not that of a finished run with generations."""
    lines = []
    if run.status == "running":
        lines.append("This run has not ended: it is still being written, or it was killed.")
    if run.status == "failed":
        error = shared_provenance(run.provenance)["error"]
        lines.append(f"This run failed with {error}." if error else "This run failed.")
    if not run.n_recorded_generations:
        lines.append(
            "The run recorded no generations, so each one here is a batch of "
            f"{counted(int(run.born_end[0]), 'evaluation')}."
        )
    elif run.status != "finished" and run.n_generations > run.n_recorded_generations:
        lines.append("The last generation is unfinished: its births join the population before it.")
    return lines


def as_dict(analysis: "Analysis") -> dict[str, Any]:
    """The contents of analysis.json."""
    run, features, late_map = analysis.run, analysis.features, analysis.late_map
    best, has_front = run.best(), run.objectives.count > 1
    series = {name: getattr(analysis, name) for name in _SERIES}
    series["hypervolume"] = analysis.hypervolume if has_front else None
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
        "findings": [finding.to_dict() for finding in analysis.findings],
        "best": {
            "id": best,
            "generation": run.born[best],
            "fitness": run.fitness[best],
            "feasible": run.violation[best] == 0,
        },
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


def as_html(analysis: "Analysis") -> str:
    """The verdict, the findings and each measure's course. It does not pay for the map."""
    run, escape = analysis.run, html.escape
    has_front = run.objectives.count > 1
    curves = {
        "best score" if has_front else "best fitness": analysis.best_fitness,
        "hypervolume": analysis.hypervolume,
        "exploration index": analysis.exploration_index,
        "exploration rate": analysis.exploration_rate,
        "diversity": analysis.diversity,
        "intrinsic dimension": analysis.intrinsic_dimension,
    }
    rows = []
    for name, values in curves.items():
        if len(known := values[np.isfinite(values)]):
            cells = "</td><td>".join([number(known[0]), _sparkline(values), number(known[-1])])
            rows.append(f"<tr><th>{name}</th><td>{cells}</td></tr>")
    findings = "".join(
        f"<li><b>{finding.code.replace('_', ' ')}</b>: {escape(finding.message)} "
        f"<i>{escape(finding.advice)}</i></li>"
        for finding in analysis.findings
    )
    notes = "".join(
        f"<li>{name.replace('_', ' ')}: {escape(text)}</li>"
        for name, text in analysis.notes.items()
    )
    return (
        f'<div class="{NO_MATHS}">'
        f"<p><b>Run {run.number} of {escape(store_name(run.path))}</b>: "
        f"{run.n_evaluations:,} evaluations of {run.space.kind} genomes, "
        f"{escape(analysis.points.name)} distance</p>"
        f"<p>{escape(' '.join([analysis.verdict, *cautions(run)]))}</p><ul>{findings}</ul>"
        f"<table><tr><th></th><th>first</th><th>generations 0 to {run.n_generations - 1:,}</th>"
        f"<th>last</th></tr>{''.join(rows)}</table>"
        f"<details><summary>Notes</summary><ul>{notes}</ul></details>"
        "<p><code>analysis.save(directory)</code> writes the full report.</p></div>"
    )


def _sparkline(values: np.ndarray[Any, Any]) -> str:
    shown = evenly(np.flatnonzero(np.isfinite(values)), _SPARK_WIDTH)
    halves = values[shown] / 2  # The range of huge values would overflow.
    heights = (halves - halves.min()) / np.ptp(halves) if np.ptp(halves) else halves * 0 + 0.5
    x = shown / max(len(values) - 1, 1) * _SPARK_WIDTH
    y = 1 + (1 - heights) * (_SPARK_HEIGHT - 2)
    points = " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(x, y, strict=True))
    return (
        f'<svg width="{_SPARK_WIDTH}" height="{_SPARK_HEIGHT}">'
        f'<polyline points="{points}" fill="none" stroke="currentColor"/></svg>'
    )
