"""Turning what an optimiser does into rows of a store."""

from evotrace.model import Parentage
from evotrace.recording._options import Options
from evotrace.recording._patches import Patches
from evotrace.recording._recorder import Recorder
from evotrace.recording._session import Session, current_session

__all__ = ["Options", "Parentage", "Patches", "Recorder", "Session", "current_session"]
