"""Copying a genome that its program may change, and knowing it again by its genes."""

import zlib
from collections.abc import Hashable
from typing import Any

import numpy as np

from evotrace.model import Array, tokens
from evotrace.recording._encode import Encoder, as_matrix, numbers_as_rows
from evotrace.recording._tensors import as_array

_FLAT = {float, int, bool, str, np.float64, np.float32, np.int64, np.bool_}
_LONGEST_KEY = 512  # bytes; a longer one is replaced by its hashes


def snapshot(genome: Any) -> Any:
    """A copy made of built-in values and arrays, which reads back as the genome would."""
    if isinstance(genome, list | tuple):
        if _FLAT.issuperset(map(type, genome)):
            return list(genome) if isinstance(genome, list) else tuple(genome)
    elif type(genome) in _FLAT:
        return genome
    elif type(genome) is dict:
        if _FLAT.issuperset(map(type, genome.values())):
            return genome.copy()
    elif hasattr(type(genome), "__array__") and (array := as_array(genome)).dtype != object:
        return np.array(array) if array.ndim else array.item()
    return Encoder().tokens([genome])[0]


def gene_keys(genomes: Any) -> list[Hashable]:
    """For each genome, a small key that is equal when the genes are, whatever their type."""
    matrix = as_matrix(genomes, copy=False)
    if matrix is None or tokens.has_huge_integers(matrix):
        return list(map(gene_key, genomes))
    rows = matrix.reshape(len(matrix), -1)
    if 8 * rows.shape[1] > _LONGEST_KEY:  # one at a time, which takes no copy of them all
        return [_short(_canonical(row).tobytes()) for row in rows]
    return list(_canonical(rows).view(f"V{8 * rows.shape[1]}").ravel().tolist())


def gene_key(genome: Any) -> Hashable:
    """One genome's entry of ``gene_keys``."""
    matrix = as_matrix([genome], copy=False)
    if matrix is not None and not tokens.has_huge_integers(matrix):
        return _short(_canonical(matrix).tobytes())
    encoder = Encoder()
    (key,) = encoder.tokens(numbers_as_rows([genome])).keys()
    return _short(key + repr(encoder.symbols[len(tokens.BUILT_IN) :]).encode())


def _canonical(numbers: Array) -> Array:
    """Floats with one zero and one NaN, so that equal genes have equal bytes."""
    floats: Array = np.add(numbers, 0.0, dtype=np.float64, order="C")
    floats[floats != floats] = np.nan
    return floats


def _short(key: bytes) -> Hashable:
    return key if len(key) <= _LONGEST_KEY else (hash(key), zlib.crc32(key))
