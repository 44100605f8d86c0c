"""IOHprofiler's folders: a JSON index for each function, and text files of its runs."""

import json
from pathlib import Path
from typing import Any

from evotrace.errors import InputError
from evotrace.importers._columns import Choices, Columns
from evotrace.importers._reading import read_file
from evotrace.importers._table import import_table
from evotrace.recording import Session


def import_ioh(session: Session, path: Path) -> Columns:
    """Write the runs of one index, or of every index under a folder."""
    indexes = sorted(path.rglob("IOHprofiler*.json")) if path.is_dir() else [path]
    columns = None
    for index in indexes:
        try:
            function = json.loads(index.read_bytes())
            for scenario in filter(lambda each: each["runs"], function["scenarios"]):
                columns = _import_scenario(session, index, function, scenario)
        except (KeyError, TypeError, AttributeError, json.JSONDecodeError) as error:
            raise InputError(f"{index.name} is no whole IOHprofiler index ({error!r}).") from None
    if columns is None:
        is_old = path.is_dir() and any(path.rglob("*.info"))
        more = " Its .info files are of the older format, which is not read." if is_old else ""
        raise InputError(
            f"It holds no IOHprofiler*.json with runs. Name a table's file itself.{more}"
        )
    return columns


def _import_scenario(session: Session, index: Path, function: Any, scenario: Any) -> Columns:
    """The runs on one function in one dimension. Each begins with the header."""
    data = (index.parent / scenario["path"].replace("\\", "/")).resolve()
    if not data.is_relative_to(index.parent.resolve()):
        raise InputError(f"{index.name} names a file outside its folder: {scenario['path']}.")
    runs, n_started = scenario["runs"], 0
    shared = {
        "algorithm": function["algorithm"]["name"],
        "problem": function["function_name"],
        "dimension": scenario["dimension"],
    }
    for attributes in function.get("experiment_attributes", ()):
        shared |= {name: value for name, value in attributes.items() if name not in shared}

    def describe(number: int) -> tuple[dict[str, Any], dict[str, Any]]:
        nonlocal n_started
        if (n_started := number + 1) > len(runs):
            raise InputError(f"{data.name} has more runs than the {len(runs)} in {index.name}.")
        run = runs[number]
        own = {name: run[name] for name in (*function.get("run_attributes", ()), "instance")}
        return shared | own, {"source": "ioh", "evaluations": run["evals"]}

    table = read_file(data, {"evaluations", "raw_y"}.__contains__)
    positions = [name for name in table.names if name[0] == "x" and name[1:].isdecimal()]
    choices = Choices(
        fitness="raw_y",
        evaluations="evaluations",
        variables=positions,
        maximize=function["maximization"],
        keeps_others=True,
    )
    columns = import_table(session, table, choices, describe)
    if n_started < len(runs):
        raise InputError(f"{data.name} has {n_started} of the {len(runs)} runs in {index.name}.")
    return columns
