"""``evotrace run``."""

import json
import os
import re
import sys
from pathlib import Path
from typing import Any, NoReturn

import click

from evotrace.cli import _options
from evotrace.cli._process import replace_process

_PACKAGE = Path(__file__).absolute().parents[1]


def _tag_value(text: str) -> Any:
    try:
        return json.loads(text)  # so that seed=1 equals tags={"seed": 1}
    except ValueError:
        return text


def _check_bounds(_: click.Context, __: click.Parameter, bounds: Any) -> Any:
    if bounds is not None and not bounds[0] < bounds[1]:
        raise click.BadParameter("LOWER must be less than UPPER.")
    return bounds


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "-o", "--output", "store", default="evotrace.zarr", metavar="STORE", show_default=True,
    help="The store that the runs are added to.",
)  # fmt: skip
@click.option(
    "-t", "--tag", "tags", multiple=True, metavar="TAG=VALUE", callback=_options.parse_tags,
    help="Label the runs. May be repeated.",
)  # fmt: skip
@click.option(
    "--bounds", nargs=2, type=float, metavar="LOWER UPPER", callback=_check_bounds,
    help="Of every variable.",
)  # fmt: skip
@click.option("--maximize/--minimize", default=None, help="[default: as the framework says]")
@click.option("--live/--no-live", default=None, help="Show a summary.  [default: in a terminal]")
@click.option("--resume", is_flag=True, help="Continue a stored run from its checkpoint.")
@click.option("-m", "is_module", is_flag=True, help="SCRIPT is a module, as for python -m.")
@click.argument("script")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def run(
    store: str,
    tags: dict[str, str],
    is_module: bool,
    script: str,
    arguments: tuple[str, ...],
    **options: Any,
) -> NoReturn:
    """Trace a script without editing it.

    It runs as it would under python. Everything after SCRIPT is the script's own.
    """
    from evotrace.store import next_number, prepare_store

    if not (is_module or os.access(script, os.R_OK)):
        raise click.BadParameter(f"there is no file {script!r} to read.", param_hint="SCRIPT")
    root = prepare_store(store)
    options |= {"path": str(root), "first_run": next_number(root)}
    options["tags"] = {name: _tag_value(text) for name, text in tags.items()}
    starter = [str(_PACKAGE / "tracing/_script.py"), json.dumps(options), ",".join(_frameworks())]
    command = [*["-m"] * is_module, script, *arguments]
    replace_process([sys.executable, *_interpreter_flags(), *starter, *command])


def _frameworks() -> list[str]:
    """The packages that have adapters, found without importing any."""
    from importlib.metadata import entry_points

    built_in = {path.name.partition(".")[0] for path in (_PACKAGE / "integrations").iterdir()}
    names = built_in - {"core"} | entry_points(group="evotrace.adapters").names
    return sorted(name for name in names if not name.startswith("_"))


def _interpreter_flags() -> list[str]:
    """Those that this interpreter was started with, as in ``python -u -m evotrace run``."""
    before = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    flags = []
    for flag in before:
        if runs := re.match(r"(-[^-WXcm]*)[cm]", flag):
            flags += [runs[1]] * (runs[1] != "-")
            break
        flags.append(flag)
    else:
        del flags[-1:]  # the path of the command itself
    # In the C locale Python turns UTF-8 mode on, and changes the locale that its children see.
    if sys.flags.utf8_mode and "utf8" not in sys._xoptions and "PYTHONUTF8" not in os.environ:
        flags += ["-X", "utf8=1"]
    return flags
