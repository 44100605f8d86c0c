"""A comparison as JSON and as a data frame."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from evotrace.analysis._sharing import store_names
from evotrace.analysis._summary import strict_json
from evotrace.analysis.comparison._behaviour import Behaviour, behaviour_measures
from evotrace.analysis.comparison._parts import BEHAVIOUR, compute_parts

if TYPE_CHECKING:
    import pandas

    from evotrace.analysis.comparison._comparison import Comparison


def _labels(comparison: "Comparison") -> list[str]:
    label_of = {k: label for label, members in comparison.groups.items() for k in members}
    return [label_of[k] for k in range(len(comparison.runs))]


def _fields(bands: Mapping[str, object]) -> dict[str, Any]:
    return {label: vars(band) for label, band in bands.items()}


def as_dict(comparison: "Comparison") -> dict[str, Any]:
    """Compute every part, and make it strict JSON."""
    network = comparison.network
    parts = {
        "map": comparison.map and vars(comparison.map),
        "network": network and {**vars(network), "counts": network.counts()},
        "failures": comparison.failures,
    }
    return results_as_dict(comparison) | dict(strict_json(parts))


def results_as_dict(comparison: "Comparison") -> dict[str, Any]:
    """The results and the behaviour, as strict JSON."""
    curves = comparison.behaviour_curves
    tests = comparison.result_differences + comparison.behaviour_differences
    stores = store_names(run.path for run in comparison.runs)
    runs = [
        {
            "store": stores[run.path],
            "number": run.number,
            "group": label,
            "tags": run.tags,
            "status": run.status,
            "evaluations": run.n_evaluations,
            "settings": run.settings,
            "caveats": [caveat.code for caveat in run.caveats],
        }
        for run, label in zip(comparison.runs, _labels(comparison), strict=True)
    ]
    measures = {
        measure.name: {
            **vars(measure),
            "quartiles": {
                label: sample.quartiles for label, sample in comparison.samples(measure).items()
            },
        }
        for measure in comparison.results + comparison.behaviour
    }
    parts = {
        "verdict": comparison.verdict,
        "behaviour_verdict": comparison.behaviour_verdict,
        "leader": comparison.leader,
        "by": comparison.by,
        "budget": comparison.budget,
        "axis": comparison.axis.value,
        "is_paired": comparison.is_paired,
        "level": comparison.level,
        "groups": comparison.groups,
        "runs": runs,
        "measures": measures,
        "differences": [vars(test) for test in tests],
        "fixed_budget": _fields(comparison.fixed_budget),
        "fixed_target": _fields(comparison.fixed_target),
        "ecdf": _fields(comparison.ecdf),
        "behaviour_curves": {name: _fields(bands) for name, bands in curves.items()},
        "attainment": comparison.attainment and _fields(comparison.attainment),
        "notes": comparison.notes,
    }
    return dict(strict_json(parts))


def data_frame(comparisons: Sequence["Comparison"]) -> "pandas.DataFrame":
    """One row per run, problem after problem."""
    import pandas

    compute_parts([comparison.parts for comparison in comparisons], [BEHAVIOUR], analyse_all=True)
    stores = store_names(run.path for comparison in comparisons for run in comparison.runs)
    frames = []
    behaviours: list[Behaviour | None] = []
    for comparison in comparisons:
        runs = comparison.runs
        behaviours += map(comparison.parts[BEHAVIOUR].get, range(len(runs)))
        columns: dict[str, Any] = {
            "group": _labels(comparison),
            "store": [stores[run.path] for run in runs],
            "run": [run.number for run in runs],
            "evaluations": [run.n_evaluations for run in runs],
        }
        frames.append(pandas.DataFrame(columns | {m.name: m.values for m in comparison.results}))
    measures = {measure.name: measure.values for measure in behaviour_measures(behaviours)}
    return pandas.concat(frames, ignore_index=True).assign(**measures)
