"""What a run found: its best designs, the variables that matter, and how the winner came to be."""

from evotrace.analysis.solutions._answers import answers
from evotrace.analysis.solutions._best import Noise
from evotrace.analysis.solutions._descent import Descent, Step, descent_of
from evotrace.analysis.solutions._distributions import Distribution
from evotrace.analysis.solutions._families import Family
from evotrace.analysis.solutions._importance import Effect, Sensitivity
from evotrace.analysis.solutions._limits import Limit, margin_of
from evotrace.analysis.solutions._measures import SolutionMeasures
from evotrace.analysis.solutions._readable import genome_text, range_text, value_text

__all__ = [
    "Descent", "Distribution", "Effect", "Family", "Limit", "Noise", "Sensitivity",
    "SolutionMeasures", "Step", "answers", "descent_of", "genome_text", "margin_of", "range_text",
    "value_text",
]  # fmt: skip
