"""Tracing for pymoo. `evotrace.trace` needs nothing from here; `TraceCallback` replaces it."""

from evotrace.integrations.pymoo._adapter import ADAPTER
from evotrace.integrations.pymoo._callback import TraceCallback
from evotrace.integrations.pymoo._history import record_history

__all__ = ["ADAPTER", "TraceCallback", "record_history"]
