import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from known_runs import commit
from numcodecs import zstd

import evotrace
from evotrace.model import ArraySpec
from evotrace.store import open_source
from evotrace.store._chunks import chunk_rows, decode_chunk, encode_chunk


@given(
    st.sampled_from(["bool", "uint8", "int16", "float32", "float64"]),
    st.sampled_from([(), (1,), (3,), (7, 5), (30_000,)]),
    st.floats(0, 1) | st.sampled_from([0.001, 0.999]),
    st.sampled_from([1, 2, 100]),
)
def test_a_chunk_is_padded_for_any_decoder_and_knows_its_rows(dtype, row_shape, share, n_values):
    spec = ArraySpec(dtype, row_shape)
    count = max(1, int(share * chunk_rows(spec)))
    rows = np.random.default_rng(0).integers(n_values, size=(count, *row_shape)).astype(dtype)
    content = encode_chunk(spec, rows)
    np.testing.assert_array_equal(decode_chunk(spec, content), rows, strict=True)
    padded = np.frombuffer(zstd.decompress(content[:-4]), dtype).reshape(-1, *row_shape)
    assert len(padded) == chunk_rows(spec)
    np.testing.assert_array_equal(padded[:count], rows)
    fill = {"f": np.nan, "i": -1}.get(rows.dtype.kind, 0)
    np.testing.assert_array_equal(padded[count:], np.full_like(padded[count:], fill))


def test_any_rows_are_read_across_chunks_and_the_journal(store):
    rng = np.random.default_rng(0)
    genomes = rng.random((130, 12_000))  # ten rows to a chunk
    with evotrace.trace(store) as recorder:
        recorder.evaluated(genomes[:115], np.zeros(115))
        commit(recorder)
        recorder.generation(recorder.evaluated(genomes[115:], np.zeros(15)))
        source = open_source(store)
    slices = [slice(*rng.integers(-140, 140, 2), step) for step in [1] * 20 + [3, -7]]
    for rows in (slice(None), slice(10, 30), np.empty(0, int), rng.integers(0, 130, 99), *slices):
        np.testing.assert_array_equal(source.read("genome", rows), genomes[rows])
    with pytest.raises(IndexError):
        source.read("genome", np.array([130]))


def test_reading_takes_little_more_memory_than_the_rows(store, monkeypatch):
    monkeypatch.setattr("evotrace.model._genomes._READ_WHOLE_BYTES", 0)
    with evotrace.trace(store) as recorder:
        recorder.evaluated(np.ones((60, 10**6), np.int8), np.zeros(60))
    genomes = evotrace.open_run(store).genomes
    for rows in (np.s_[10:40], np.arange(0, 60, 2)):
        tracemalloc.start()
        size = genomes[rows].nbytes
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < 1.5 * size  # each thread also holds a chunk
