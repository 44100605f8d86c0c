"""DEAP: a trace captures it unaided, and these calls add what no hook can see."""

from evotrace.integrations.deap._explicit import bred, columns, generation, new_run
from evotrace.integrations.deap._hooks import ADAPTER

__all__ = ["ADAPTER", "bred", "columns", "generation", "new_run"]
