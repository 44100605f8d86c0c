"""``evotrace watch``."""

import click


@click.command()
@click.argument("store")
@click.option("-f", "--follow", is_flag=True, help="Keep waiting for new runs.")
@click.option("--once", is_flag=True, help="Print the runs as they stand, and do not wait.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each change.")
def watch(store: str, follow: bool, once: bool, as_json: bool) -> None:
    """Follow runs that other processes are recording, and see whether they can stop.

    Ends when they do, with status 1 if one failed or its writer died.
    """
    from evotrace import live

    if once and follow:
        raise click.UsageError("--once does not wait, so it cannot go with --follow.")
    if not live.watch(store, follow, once=once, as_json=as_json):
        raise SystemExit(1)
