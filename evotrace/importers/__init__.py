"""Bringing in the results of optimisations that ran without a trace."""

from evotrace.importers._columns import Choices
from evotrace.importers._files import import_files
from evotrace.importers._sources import from_ioh, from_optuna, from_pymoo, from_table

__all__ = ["Choices", "from_ioh", "from_optuna", "from_pymoo", "from_table", "import_files"]
