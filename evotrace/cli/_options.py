"""Options that several commands share."""

from collections.abc import Sequence
from pathlib import Path

import click


def parse_tags(_: click.Context, __: click.Parameter, pairs: Sequence[str]) -> dict[str, str]:
    """The values of a repeated ``TAG=VALUE`` option."""
    tags: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (name and equals) or name in tags:
            raise click.BadParameter(f"write TAG=VALUE, once for each tag; got {pair!r}.")
        tags[name] = value
    return tags


as_json = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")
jobs = click.option(
    "-j", "--jobs", type=int, help="Local processes; -1 is one per core.  [default: as needed]"
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Use the Dask cluster with this scheduler."
)
where = click.option(
    "--where",
    multiple=True,
    metavar="TAG=VALUE",
    callback=parse_tags,
    help="Keep only the runs with this tag. Repeatable.",
)
across = click.option(
    "--across",
    multiple=True,
    metavar="TAG",
    help="A tag that tells problems apart, beside the usual ones. Repeatable.",
)
cell_size = click.option(
    "--cell-size",
    type=float,
    help="The side of a trajectory network's locations, for real genomes.",
)


def default_folder(store: str) -> Path:
    """Where a store's reports go without ``-o``: here, since the store may be remote."""
    from evotrace.analysis import store_name

    return Path(f"{Path(store_name(store)).stem or 'evotrace'}-report")
