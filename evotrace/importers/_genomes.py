"""A run's genomes, from a column for each variable or from one that holds them whole."""

from typing import Any

import numpy as np

from evotrace.importers import _cells
from evotrace.importers._block import Block
from evotrace.model import row_hashes

_LONGEST_NUMBER = 15  # more digits than this are a string of bits


class Genomes:
    """Reads one run's genomes. Its first rows decide their form.

    Attributes:
        names: Those of its variables. The runs of one table may each use only some columns.
    """

    def __init__(self, first: Block, may_be_text: list[int]) -> None:
        columns = first.columns
        self._all = columns["variables"]
        self._places = [place for place in self._all if not first.is_empty(place)]
        self._texts = {k for k in self._places if k in may_be_text or _holds_words(first, k)}
        self._whole = None
        are_parameters = columns.is_optuna and any(
            name.startswith("params_") for name in columns.names_of(self._places)
        )
        if columns["genome"] and not self._places and not first.is_empty(columns["genome"][0]):
            self._whole = columns["genome"][0]
        elif (
            len(self._places) == 1
            and not are_parameters
            and holds_genomes(first.arrays[self._places[0]], first.decimal)
        ):
            self._whole = self._places.pop()
        self.names = list(map(columns.title, self._places))
        self._are_dicts = bool(self._texts) or are_parameters
        self.are_missing = self._whole is None and not self._places

    def read(self, block: Block, with_hashes: bool) -> tuple[Any, Any]:
        """The genomes, and if it is wanted a hash of each."""
        genomes: Any
        if self._whole is not None:
            cells, is_export = block.arrays[self._whole], block.columns.is_export
            genomes = block.unescaped(_cells.genomes(cells, block.decimal, is_export))
        elif self._are_dicts:
            genomes = self._as_dicts(block)
        else:
            for place in self._all:
                if place not in self._places and not block.is_empty(place):
                    row = int(_cells.is_missing(block.arrays[place]).argmin())
                    why = "has a value, but none where its run began. Add one, or pass --ignore."
                    raise block.complaint(row, place, why)
            genomes = (
                block.matrix(self._places) if self._places else np.full((len(block), 1), np.nan)
            )
            return genomes, row_hashes(genomes) if with_hashes else None
        hashes = np.array(
            [hash(repr(genome)) for genome in genomes] if with_hashes else [], np.int64
        )
        return genomes, hashes.view(np.uint64)

    def _as_dicts(self, block: Block) -> list[dict[str, Any]]:
        """A variable that has no value is left out, as a conditional one is."""
        found = [
            _choices(block, place)
            if place in self._texts or place not in self._places
            else [
                None if x != x else int(x) if x.is_integer() else x
                for x in block.numbers(place).tolist()
            ]
            for place in self._all
        ]
        names = list(map(block.columns.title, self._all))
        rows = (zip(names, row, strict=True) for row in zip(*found, strict=True))
        return [{name: value for name, value in row if value is not None} for row in rows]


def _choices(block: Block, place: int) -> list[Any]:
    values = block.values(place)
    is_pythons = block.columns.is_optuna or block.columns.is_export
    if is_pythons and all(x in ("True", "False", None) for x in values):
        return [x and x == "True" for x in values]
    return values


def _holds_words(block: Block, place: int) -> bool:
    """In another's table, a word among numbers is more likely a slip than a choice."""
    if (block.columns.is_export or block.columns.is_optuna) and not _holds_numbers(block, place):
        return True
    return not _cells.is_mostly_numbers(block.arrays[place], block.decimal)


def _holds_numbers(block: Block, place: int) -> bool:
    """In a table that a program wrote from known values, "none" and "1 " are words."""
    column = block.arrays[place]
    return not _cells.is_text(column) or str not in map(type, block.values(place))


def holds_genomes(column: Any, decimal: str) -> bool:
    """Whether the only variable is really a list, a string of bits or a text."""
    texts = [text for text in _cells.words(column[:20]) if text]
    if set("".join(texts)) <= set("01"):
        return any(len(x) > _LONGEST_NUMBER or (len(x) > 1 and x[0] == "0") for x in texts)
    has_parts = any(set(text) & set("[({ ;") for text in texts)
    return has_parts or not _cells.is_mostly_numbers(column, decimal)
