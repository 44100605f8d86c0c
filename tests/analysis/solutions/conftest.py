import numpy as np
import pytest

import evotrace


@pytest.fixture
def analysis_of(store):
    """Analyse genomes and their fitness, cut into so many generations."""

    def analysis_of(genomes, fitness, generations=1, limits=None, parents=None, **declared):
        with evotrace.trace(store, live=False, **declared) as recorder:
            for rows in np.array_split(np.arange(len(genomes)), generations):
                part = slice(rows[0], rows[-1] + 1)
                ids = recorder.evaluated(
                    genomes[part],
                    fitness[part],
                    parents and parents[part],
                    "vary" if parents and rows[0] else None,
                    None if limits is None else limits[part],
                )
                recorder.generation(ids)
        return evotrace.analyze(store)

    return analysis_of
