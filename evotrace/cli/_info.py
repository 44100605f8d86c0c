"""``evotrace info``."""

import json
from typing import TYPE_CHECKING, Any

import click

from evotrace._text import counted, visible
from evotrace.cli import _options
from evotrace.errors import StoreError

if TYPE_CHECKING:
    from evotrace.store import StoredRun

_COLUMNS = "run>", "status", "source", "evaluations>", "generations>", "started", "tags"
_BY_WRITER = {"dead": "writer died", "elsewhere": "running when copied", "unknown": "writer unseen"}
_COLOURS = {"finished": "green", "running": "cyan"} | dict.fromkeys(
    (_BY_WRITER["elsewhere"], _BY_WRITER["unknown"]), "yellow"
)
_MAX_CAVEATS, _MAX_NUMBERS = 10, 5


@click.command()
@click.argument("store")
@click.option("--run", "number", type=int, help="Describe one run in full, and read its arrays.")
@_options.as_json
def info(store: str, number: int | None, as_json: bool) -> None:
    """List a store's runs."""
    from evotrace.cli._process import collecting_seldom
    from evotrace.model import Run
    from evotrace.store import Store

    if number is not None:
        source = Store(store).source(number)
        record = _record(source) | {"summary": Run(source).summary()}
        return click.echo(json.dumps(record, indent=2)) if as_json else _print_run(record)
    records = []
    with collecting_seldom():
        for number, found in Store(store).sources():
            try:
                if isinstance(found, StoreError):
                    raise found
                records.append(_record(found))
            except StoreError as error:
                records.append({"number": number, "status": "damaged", "error": str(error)})
    if as_json:  # a line per run, since Python indents JSON ten times slower than it writes it
        click.echo('{"runs": [\n' + ",\n".join(map(json.dumps, records)) + "\n]}")
    else:
        _print_runs(store, records)
    if damage := [record["error"] for record in records if record["status"] == "damaged"]:
        raise StoreError(" ".join(damage))
    return None


def _record(source: "StoredRun") -> dict[str, Any]:
    from evotrace.model import Run

    run = Run(source)
    return {
        "number": run.number,
        "status": run.status,
        "writer": source.writer.value,
        "writer_died": source.writer == "dead",
        "silent_seconds": source.silence,
        "evaluations": run.n_evaluations,
        "generations": run.n_generations,
        "tags": run.tags,
        "caveats": [caveat._asdict() for caveat in run.caveats],
        "provenance": run.provenance,
    }


def _status(record: dict[str, Any]) -> str:
    status = _BY_WRITER.get(record.get("writer", ""), visible(record["status"]))
    if record.get("writer") == "unknown" and (silence := record["silent_seconds"]) is not None:
        return "running" if silence < 60 else f"{status} for {silence / 60:,.0f} min"
    return status


def _cells(record: dict[str, Any]) -> list[str]:
    cells = [str(record["number"]), _status(record)]
    if record["status"] == "damaged":
        return cells + [""] * (len(_COLUMNS) - len(cells))
    provenance = record["provenance"]
    return [
        *cells,
        visible(provenance.get("source")),
        f"{record['evaluations']:,}",
        f"{record['generations']:,}",
        visible(str(provenance.get("started"))[:16].replace("T", " ")),
        visible(", ".join([f"{name}={value}" for name, value in record["tags"].items()])),
    ]


def _print_runs(store: str, records: list[dict[str, Any]]) -> None:
    """Lay the table out here: rich takes a millisecond a row."""
    click.secho(f"{visible(store)}: {counted(len(records), 'run')}", bold=True)
    if not records:
        return
    header, *rows = table = [[name.rstrip(">") for name in _COLUMNS], *map(_cells, records)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    fields = [
        f"{{:{'>' if name.endswith('>') else '<'}{width}}}"
        for name, width in zip(_COLUMNS[:-1], widths, strict=False)
    ]
    layouts = {}
    for status in {row[1] for row in rows}:
        colour = _COLOURS.get(status.partition(" for ")[0], "red")
        layouts[status] = "  ".join([fields[0], click.style(fields[1], colour), *fields[2:], "{}"])
    click.secho("  ".join([*fields, "{}"]).format(*header), bold=True)
    click.echo("\n".join([layouts[row[1]].format(*row).rstrip() for row in rows]))
    _print_caveats(records)


def _print_caveats(records: list[dict[str, Any]]) -> None:
    runs_of: dict[str, list[int]] = {}
    for record in records:
        for caveat in record.get("caveats", ()):
            runs_of.setdefault(caveat["message"], []).append(record["number"])
    for message, numbers in list(runs_of.items())[:_MAX_CAVEATS]:
        runs = ", ".join(map(str, numbers[:_MAX_NUMBERS]))
        if len(numbers) > _MAX_NUMBERS:
            runs += f" and {len(numbers) - _MAX_NUMBERS:,} more"
        label = click.style(f"Caveat for run{'s' * (len(numbers) > 1)} {runs}:", "yellow")
        click.echo(f"\n{label}\n{click.wrap_text(visible(message), 80, '  ', '  ')}")
    if len(runs_of) > _MAX_CAVEATS:
        click.echo(f"\n{counted(len(runs_of) - _MAX_CAVEATS, 'more caveat')}: see --run or --json.")


def _print_run(record: dict[str, Any]) -> None:
    from evotrace.cli._console import pairs, stdout

    provenance = record["provenance"]
    versions = provenance.get("versions", {})
    facts = {"run": record["number"]} | record["summary"]
    if record["writer"] != "none":
        facts["status"] = _status(record)
    facts |= {name: provenance.get(name) for name in ("started", "ended", "host")}
    facts["command"] = " ".join(map(str, provenance.get("command", ())))
    facts["versions"] = ", ".join(f"{name} {version}" for name, version in versions.items())
    stdout().print(pairs(facts))
