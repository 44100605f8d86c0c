"""Reading back what workers had reported when the process that owned their trace was killed."""

from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from evotrace.model import Array, ArraySpec, Parentage, Source, tokens
from evotrace.recording._channel import reports_in
from evotrace.recording._encode import Encoder
from evotrace.recording._rows import Rows


def unclaimed_rows(source: Source, store: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    """The run's attributes and arrays, and its further rows, with the reports that it still lacks.

    The values of a report that a run awaits are the seconds and then the fitness of each call.
    """
    folder, topic, address, since = source.attributes["awaits"]
    reports = [
        report
        for report in reports_in(store / Path(folder).name)
        if (report.topic, report.address) == (topic, address) and report.sent >= since
    ]
    state = SimpleNamespace(
        attributes=dict(source.attributes), specs=dict(source.specs), lengths=dict(source.lengths)
    )
    state.attributes["extras"] = list(state.attributes.get("extras", ()))
    # A call's duration and fitness are as good as a serial number.
    timed = np.column_stack(
        [source.read("seconds"), source.read("fitness")[: source.lengths["seconds"]]]
    )
    taken = Counter(map(bytes, timed))
    calls = []
    for report in sorted(reports, key=lambda report: report.sent):
        values = np.column_stack([report.values[:, 0].astype(np.float32), report.values[:, 1:]])
        for genome, row in zip(report.genomes, values, strict=True):
            taken[bytes(row)] -= 1
            if taken[bytes(row)] < 0:
                calls.append((genome, row, report.process))
    if not calls:
        return {}, {}
    genomes, table, processes = zip(*calls, strict=True)
    values, ids = np.array(table), source.lengths["parentage"] + np.arange(len(calls))
    symbols = tokens.parse_symbols(source.read("symbols"), source.read("symbols_end"))
    maker = Rows(state, Encoder(symbols), source)  # type: ignore[arg-type]
    unshown = None
    if "constraints" in source.specs:
        unshown = np.full((len(ids), *source.specs["constraints"].row_shape), np.nan)
    rows = maker.tables(values[:, 1:], unshown, len(ids)) | maker.seconds(values[:, 0], ids)
    extras = {"process": processes}
    rows |= maker.individuals(ids, list(genomes), None, None, Parentage.UNKNOWN, extras)
    specs: dict[str, ArraySpec] = state.specs
    arrays = [[name, *spec] for name, spec in specs.items()]
    return {"extras": state.attributes["extras"], "arrays": arrays}, rows
