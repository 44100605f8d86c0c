"""Optuna: a study as a run, while it is optimised or afterwards."""

from evotrace.integrations.optuna._hooks import ADAPTER
from evotrace.integrations.optuna._study import record_study

__all__ = ["ADAPTER", "record_study"]
