"""nevergrad: the outermost optimiser's candidates, as the objective gets them."""

from evotrace.integrations.nevergrad._hooks import ADAPTER

__all__ = ["ADAPTER"]
