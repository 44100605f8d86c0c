"""Tracing for pymoo. `evotrace.trace` needs nothing from here; `TraceCallback` replaces it."""

from evotrace.integrations.pymoo._callback import TraceCallback
from evotrace.integrations.pymoo.hooks import ADAPTER

__all__ = ["ADAPTER", "TraceCallback"]
