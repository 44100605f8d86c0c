"""What a run is: its problem, genomes and lineage, and the types that all packages share."""

from evotrace.model import tokens
from evotrace.model._archive import Archive, Stays, stored_layouts, stored_stays
from evotrace.model._caveats import REJECTS_UNSEEN, Caveat, CaveatCode
from evotrace.model._columns import Column, NamedColumns, variable_columns, variable_names
from evotrace.model._fields import field_places
from evotrace.model._genomes import Genomes
from evotrace.model._json import as_json
from evotrace.model._layout import Layout
from evotrace.model._lines import in_characters, is_long_text, lines_of
from evotrace.model._objectives import Objectives, dense_rank, scalar_score
from evotrace.model._observations import Observation, ObservationCode
from evotrace.model._problem import Problem, Variable, as_bounds
from evotrace.model._repeats import first_equal, first_equal_row, row_hashes
from evotrace.model._run import Run
from evotrace.model._sampling import LARGEST, Bounds, Box, Objective, Seed, as_values, finite_box
from evotrace.model._schema import (
    EXACT_IN_FLOAT,
    NOT_EVALUATED,
    OUTSIDE_SEARCH,
    Array,
    ArraySpec,
    BoolArray,
    FloatArray,
    IntArray,
    Mark,
    Parentage,
    Source,
    owners,
    segment_name,
    segment_names,
    span,
)
from evotrace.model._space import Space
from evotrace.model._tree import Tree
from evotrace.model.tokens import Symbol, Tokens

__all__ = [
    "EXACT_IN_FLOAT",
    "LARGEST",
    "NOT_EVALUATED",
    "OUTSIDE_SEARCH",
    "REJECTS_UNSEEN",
    "Archive",
    "Array",
    "ArraySpec",
    "BoolArray",
    "Bounds",
    "Box",
    "Caveat",
    "CaveatCode",
    "Column",
    "FloatArray",
    "Genomes",
    "IntArray",
    "Layout",
    "Mark",
    "NamedColumns",
    "Objective",
    "Objectives",
    "Observation",
    "ObservationCode",
    "Parentage",
    "Problem",
    "Run",
    "Seed",
    "Source",
    "Space",
    "Stays",
    "Symbol",
    "Tokens",
    "Tree",
    "Variable",
    "as_bounds",
    "as_json",
    "as_values",
    "dense_rank",
    "field_places",
    "finite_box",
    "first_equal",
    "first_equal_row",
    "in_characters",
    "is_long_text",
    "lines_of",
    "owners",
    "row_hashes",
    "scalar_score",
    "segment_name",
    "segment_names",
    "span",
    "stored_layouts",
    "stored_stays",
    "tokens",
    "variable_columns",
    "variable_names",
]  # fmt: skip
