"""The folder that ``evotrace compare`` writes."""

import hashlib
import io
import json
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, zip_longest
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from evotrace import plots, views
from evotrace._checks import whole_number
from evotrace._files import MARK, check_targets, is_ours, signed_json, write_files
from evotrace._progress import track
from evotrace._text import csv_cell
from evotrace.analysis import analyze
from evotrace.analysis.comparison import Comparison
from evotrace.analysis.study import Study
from evotrace.model import Run
from evotrace.report import _latex
from evotrace.report._comparison import render_comparison
from evotrace.report._report import render
from evotrace.report._study import render_study

PAGE, DATA, INDEX = "comparison.html", "comparison.json", "files.json"
_MOST_REPORTS = 12
# A report takes as long as the results of hundreds of runs, so a larger study gets fewer.
_REPORTS_TIMES_RUNS = 2900
_PANELS_IN_A_FIGURE = 24
_REPORT = "its report"


def save_comparison(compared: Comparison | Study, directory: Path, reports: int | None) -> Path:
    """Write the pages, the JSON, the tables and the figures, and return the main page's path.

    Those of an earlier save are replaced or removed. If a name is taken by someone else's file,
    or by a table that has been edited, nothing is written.
    """
    count = _default_reports(compared) if reports is None else reports
    count = whole_number("reports", count, at_least=0)
    check_targets(directory, (PAGE, DATA, INDEX))
    data = signed_json(compared.to_dict())
    problems = list(compared.problems.values()) if isinstance(compared, Study) else [compared]
    run_links, contents = _run_reports(compared, problems, count)
    tables = (
        views.study_tables(compared)
        if isinstance(compared, Study)
        else views.comparison_tables(compared)
    )
    paper = _paper(compared, tables)
    if isinstance(compared, Study):
        links = {name: f"problems/{k}.html" for k, name in enumerate(compared.problems, start=1)}
        for name in track(links, "Writing the problems' pages"):
            up = {key: f"../{path}" for key, path in run_links.items()}
            text = render_comparison(compared.problems[name], up, within=(name, f"../{PAGE}"))
            contents[links[name]] = text.encode()
        page = render_study(compared, tables, links, list(paper))
    else:
        page = render_comparison(compared, run_links, list(paper))
    _replace(directory, contents | paper | {PAGE: page.encode(), DATA: data})
    return directory / PAGE


def _replace(directory: Path, contents: Mapping[str, bytes]) -> None:
    """CSV has no room for a signature, so an index of checksums tells our files from others."""
    index = directory / INDEX
    try:
        earlier = dict(json.loads(index.read_bytes())["files"]) if is_ours(index) else {}
    except (ValueError, LookupError, TypeError):
        earlier = {}
    # The index only vouches for files that are found here, so it cannot name others.
    found = chain(
        *(
            directory.glob(f"{part}*.*")
            for part in ("", "tables/", "figures/", "problems/", "runs/")
        )
    )
    unchanged = {
        name
        for path in found
        if (name := path.relative_to(directory).as_posix()) in earlier
        and path.is_file()
        and earlier[name] == _digest(path.read_bytes())
    }
    check_targets(directory, contents.keys() - unchanged)
    for name in unchanged - {PAGE, DATA}:
        (directory / name).unlink()
    digests = {name: _digest(content) for name, content in contents.items()}
    write_files(directory, {INDEX: signed_json({"files": digests}), **contents})


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _paper(compared: Comparison | Study, tables: Mapping[str, views.Table]) -> dict[str, bytes]:
    files = {}
    for name, table in tables.items():
        if table.rows:
            files[f"tables/{name}.tex"] = _latex.table_text(name, table).encode()
        if table.records:
            rows = [[*table.records[0]], *([*record.values()] for record in table.records)]
            text = "".join(",".join(map(csv_cell, row)) + "\r\n" for row in rows)
            files[f"tables/{name}.csv"] = text.encode(errors="backslashreplace")
    drawings = dict(_drawings(compared))
    figures = {
        f"figures/{name}.pdf": _pdf(drawings[name]) for name in track(drawings, "Drawing figures")
    }
    inputs = [name for name in files if name.endswith(".tex")]
    return (
        {"paper.tex": _latex.document_text(compared.verdict, inputs, figures).encode()}
        | files
        | figures
    )


def _drawings(compared: Comparison | Study) -> Iterator[tuple[str, Callable[[Figure], object]]]:
    if isinstance(compared, Comparison):
        charts = views.result_charts(compared)
    else:
        charts = views.study_ecdf_charts(compared)
        if compared.ranking.is_tested:
            yield "critical_difference", partial(_critical_difference, compared)
        names = list(compared.problems)
        for k, start in enumerate(range(0, len(names), _PANELS_IN_A_FIGURE)):
            own = names[start : start + _PANELS_IN_A_FIGURE]
            yield "convergence" + f"_{k + 1}" * (k > 0), partial(_convergence, compared, own)
        for k, (name, problem) in enumerate(compared.problems.items(), start=1):
            if problem.attainment:
                charts[f"attainment_{k}"] = replace(views.attainment_chart(problem), title=name)
    for name, chart in charts.items():
        yield name, partial(_chart, chart)


def _chart(chart: views.Chart, figure: Figure) -> None:
    figure.set_size_inches(6.4, 4.0 + 0.1 * len(chart.lines) * (len(chart.lines) > 6))
    figure.set_layout_engine("constrained")
    plots.draw_groups(chart, figure.add_subplot())


def _critical_difference(study: Study, figure: Figure) -> None:
    figure.set_size_inches(plots.critical_difference_size(study))
    figure.set_layout_engine("constrained")
    plots.plot_critical_difference(study, ax=figure.add_subplot())


def _convergence(study: Study, names: Sequence[str], figure: Figure) -> None:
    plots.plot_convergence(study, names, figure=figure)


def _pdf(draw: Callable[[Figure], object]) -> bytes:
    figure, content = Figure(), io.BytesIO()
    # Publishers refuse matplotlib's default, Type 3 fonts.
    with (
        matplotlib.rc_context({"pdf.fonttype": 42}),
        warnings.catch_warnings(),
        np.errstate(all="ignore"),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw(figure)
        figure.savefig(content, format="pdf", metadata={"Creator": MARK, "CreationDate": None})
    return content.getvalue()


def _default_reports(compared: Comparison | Study) -> int:
    """One for each problem of a study, or for each group of a comparison, within limits."""
    wanted = len(compared.problems if isinstance(compared, Study) else compared.groups)
    return min(wanted, _MOST_REPORTS, max(_REPORTS_TIMES_RUNS // len(compared.runs), 2))


def _run_reports(
    compared: Comparison | Study, problems: Sequence[Comparison], count: int
) -> tuple[dict[tuple[str, int], str], dict[str, bytes]]:
    """The paths of the reports by store and run, and their contents by path."""
    runs = list(islice(_in_turn([_typical_first(problem) for problem in problems]), count))
    options = compared.options
    write = partial(_report, distance=options.distance, seed=options.seed)
    pages = options.workers.map(write, runs, _REPORT)
    has_one_store = len({run.path for run in compared.runs}) == 1
    links = {
        (runs[k].path, runs[k].number): f"runs/{runs[k].number if has_one_store else k}.html"
        for k in pages
    }
    return links, dict(zip(links.values(), pages.values(), strict=True))


def _typical_first(problem: Comparison) -> list[Run]:
    """Each group's runs from its median outwards. A study starts with the group that lost."""
    values, groups = problem.results[0].values, []
    for label in list(problem.ranks)[:: -1 if problem.options.in_study else 1]:
        ordered = sorted(problem.groups[label], key=values.__getitem__)
        places = sorted(range(len(ordered)), key=lambda k: abs(2 * k + 1 - len(ordered)))
        groups.append([problem.runs[ordered[k]] for k in places])
    return list(_in_turn(groups))


def _in_turn(lists: Sequence[Sequence[Run]]) -> Iterator[Run]:
    return (run for row in zip_longest(*lists) for run in row if run is not None)


def _report(run: Run, distance: str | None, seed: int) -> bytes:
    return render(analyze(run, seed=seed, distance=distance)).encode()
