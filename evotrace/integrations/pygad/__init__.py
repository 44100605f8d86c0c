"""PyGAD: each ``GA`` is a run."""

from evotrace.integrations.pygad._hooks import ADAPTER

__all__ = ["ADAPTER"]
