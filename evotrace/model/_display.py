"""A run as a table of facts, as HTML, and as a data frame."""

from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from evotrace._markup import tag
from evotrace._text import NO_MATHS
from evotrace.model._columns import NamedColumns, variable_columns
from evotrace.model._schema import Parentage

if TYPE_CHECKING:
    import pandas

    from evotrace.model._run import Run


def facts(run: "Run") -> dict[str, str]:
    """The few things that tell one run from another."""
    lines = {
        "status": run.status,
        "source": str(run.provenance.get("source", "")),
        "tags": ", ".join(f"{name}={value}" for name, value in run.tags.items()),
        "evaluations": f"{run.n_evaluations:,}",
        "generations": f"{run.n_recorded_generations:,}",
    }
    if len(run):
        size = run.space.n_variables
        plural = "" if size == 1 else "s"
        lines["genomes"] = run.space.kind + (f", {size:,} variable{plural}" if size else "")
        senses = ", ".join("max" if up else "min" for up in run.objectives.maximize)
        senses += ", as selection shows" * (run.provenance.get("direction") == "selection")
        senses += "; in order of priority" * run.objectives.lexicographic
        senses += "; the luckiest sample" * run.objectives.noisy
        labels = [f"{name} " * bool(run.problem.objectives) for name in run.objectives.names]
        best = zip(labels, run.fitness[run.best()], strict=True)
        values = ", ".join(f"{label}{value:.6g}" for label, value in best)
        lines["best"] = f"{values} ({senses})"
        counts = np.bincount(run.parentage, minlength=len(Parentage))
        lines["parentage"] = ", ".join(
            f"{counts[kind]:,} {kind.name.lower()}" for kind in Parentage if counts[kind]
        )
    if run.archive is not None:
        lines["archive"] = run.archive.summary()
    lines["error"] = run.provenance.get("error") or ""
    lines["caveats"] = " ".join(caveat.message for caveat in run.caveats)
    return {name: text for name, text in lines.items() if text}


def html_table(run: "Run") -> str:
    rows = [
        tag("tr", tag("th", name), tag("td", text, style="text-align:left"))
        for name, text in facts(run).items()
    ]
    return tag("table", tag("caption", f"Run {run.number} of {run.path}"), *rows, class_=NO_MATHS)


def data_frame(run: "Run", with_genomes: bool) -> "pandas.DataFrame":
    import pandas

    parents = run.parent_ids.tolist()
    chains = np.array(["+".join(chain) for chain in run.operator_chains], object)
    lineage: dict[str, Any] = {
        "parents": [tuple(parents[a:b]) for a, b in pairwise([0, *run.parents_end.tolist()])],
        "parentage": np.array([kind.name.lower() for kind in Parentage])[run.parentage],
        "operator": chains[run.operator_codes],
    }
    if run.adopted.any():
        lineage["adopted"] = run.adopted
    if with_genomes and not run.genomes.is_matrix:
        lineage["genome"] = np.asarray(run.genomes)
    columns = NamedColumns(*lineage)
    columns["generation"] = run.born
    columns.add("objective", zip(run.objectives.names, run.fitness.T, strict=True))
    columns.add("constraint", zip(run.objectives.constraint_names, run.constraints.T, strict=True))
    columns |= lineage
    columns.add("measure", zip(run.measure_names, run.measures.T, strict=True))
    if with_genomes:
        columns.add(
            "variable", ((name, each.values) for name, each in variable_columns(run).items())
        )
    columns.add("extra", run.extras.items())
    if not np.isnan(run.seconds).all():
        columns.add("evaluation", [("seconds", run.seconds)])
    return pandas.DataFrame(columns).rename_axis("id")
