"""What a user adds to a program: ``trace``, ``log``, ``objective`` and ``operator``."""

from evotrace.tracing._log import log
from evotrace.tracing._objective import named_objective, objective
from evotrace.tracing._operator import operator
from evotrace.tracing._trace import trace

__all__ = ["log", "named_objective", "objective", "operator", "trace"]
