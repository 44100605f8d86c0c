"""``evotrace run``."""

import itertools
import json
import os
import re
import sys
from pathlib import Path
from typing import Any, NoReturn

import click

from evotrace._named import say
from evotrace.cli import _options
from evotrace.cli._process import replace_process

_PACKAGE = Path(__file__).absolute().parents[1]
_STORE = "evotrace.zarr"
_MOST_FILES = 50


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
    "-o", "--output", "store", default=_STORE, metavar="STORE", show_default=True,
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
@click.option(
    "--objective", "objectives", multiple=True, metavar="NAME",
    help="The function that scores a genome in a hand-written algorithm. May be repeated.",
)  # fmt: skip
@click.option(
    "--operator", "operators", multiple=True, metavar="NAME",
    help="Its crossover, mutation or repair. May be repeated.",
)  # fmt: skip
@click.option(
    "--fitness", default="", metavar="KEY",
    help="The position, key or attribute of the fitness, if the objective returns more.",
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
    objectives: tuple[str, ...],
    operators: tuple[str, ...],
    fitness: str,
    is_module: bool,
    script: str,
    arguments: tuple[str, ...],
    **options: Any,
) -> NoReturn:
    """Trace a script without editing it.

    It runs as it would under python. Everything after SCRIPT is the script's own.

    A NAME is a function, Class.method or outer.inner in the script or its own modules. Write
    file.py:NAME or module:NAME to say which one.
    """
    from evotrace.store import next_number, prepare_store

    if not (is_module or os.access(script, os.R_OK)):
        raise click.BadParameter(f"there is no file {script!r} to read.", param_hint="SCRIPT")
    _check_names([*objectives, *operators], None if is_module else Path(script))
    root = prepare_store(store)
    options["words"] = _words(store, tags, **options)
    options |= {"path": str(root), "first_run": next_number(root)}
    options["tags"] = {name: _tag_value(text) for name, text in tags.items()}
    starter = [str(_PACKAGE / "tracing/_script.py"), json.dumps(options), ",".join(_frameworks())]
    starter += ["\n".join(objectives), "\n".join(operators), fitness]
    command = [*["-m"] * is_module, script, *arguments]
    replace_process([sys.executable, *_interpreter_flags(), *starter, *command])


def _check_names(names: list[str], script: Path | None) -> None:
    """Point out a slip of the keys now, and not only when the run is over."""
    from evotrace._suggestion import near_miss

    files = (
        list(itertools.islice(script.parent.glob("*.py"), _MOST_FILES)) if script and names else []
    )
    for name in names:
        if not all(
            part.isidentifier() or part == "<locals>" for part in name.rpartition(":")[2].split(".")
        ):
            raise click.UsageError(
                f"{name!r} is not the name of a function, such as cost or Class.method."
            )
        if script and ":" not in name and (meant := near_miss(name, [script, *files])):
            say(f"{name} is not in the script or beside it. Did you mean {meant}?")


def _words(store: str, tags: dict[str, str], **options: Any) -> list[str]:
    """The options as they were typed, for a command that is suggested later."""
    words = ["-o", store] * (store != _STORE)
    for name, text in tags.items():
        words += ["-t", f"{name}={text}"]
    if options["bounds"]:
        words += ["--bounds", *(f"{bound:g}" for bound in options["bounds"])]
    return words + {True: ["--maximize"], False: ["--minimize"], None: []}[options["maximize"]]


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
