"""What happened in a run, in words, with the evidence and what to try."""

from evotrace.analysis.findings._diagnosis import Diagnosis, unchecked
from evotrace.analysis.findings._finding import ALARMS, REMARKS, Finding

__all__ = ["ALARMS", "REMARKS", "Diagnosis", "Finding", "unchecked"]
