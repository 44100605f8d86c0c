"""Comparing groups of runs on one problem."""

from evotrace.analysis.comparison._axis import Axis
from evotrace.analysis.comparison._behaviour import LABELS as BEHAVIOUR_LABELS
from evotrace.analysis.comparison._behaviour import Behaviour
from evotrace.analysis.comparison._caveats import caveat_notes, losses
from evotrace.analysis.comparison._cohort import Cohort
from evotrace.analysis.comparison._comparison import Comparison, behaviour_notes
from evotrace.analysis.comparison._curves import Band, TargetBand, budgets_up_to
from evotrace.analysis.comparison._differences import Difference, Measure, Sample
from evotrace.analysis.comparison._groups import group_positions, named_tags
from evotrace.analysis.comparison._locations import (
    Trajectory,
    Walks,
    cell_of,
    check_cell_size,
    describe_cell,
    genome_text,
    share_a_space,
)
from evotrace.analysis.comparison._network import MOST_STEPS, Network
from evotrace.analysis.comparison._options import Options
from evotrace.analysis.comparison._outcome import Outcome
from evotrace.analysis.comparison._parts import BEHAVIOUR, START, compute_parts
from evotrace.analysis.comparison._plan import Plan, plan_comparison, sorting_tags
from evotrace.analysis.comparison._problems import (
    DIMENSION_TAGS,
    INSTANCE_TAGS,
    PROBLEM_TAGS,
    require_same_objectives,
)
from evotrace.analysis.comparison._progress import falls
from evotrace.analysis.comparison._runs import (
    Runs,
    StorePath,
    gather,
    listed,
    named,
    nothing_usable,
    only_searches,
    tag_text,
)
from evotrace.analysis.comparison._shared_map import SharedMap
from evotrace.analysis.comparison._tables import data_frame, results_as_dict
from evotrace.analysis.comparison._wording import digits_for, p_text
from evotrace.analysis.comparison._workers import Workers

__all__ = [
    "BEHAVIOUR", "BEHAVIOUR_LABELS", "DIMENSION_TAGS", "INSTANCE_TAGS", "MOST_STEPS",
    "PROBLEM_TAGS", "START", "Axis", "Band", "Behaviour", "Cohort", "Comparison", "Difference",
    "Measure", "Network", "Options", "Outcome", "Plan", "Runs", "Sample", "SharedMap", "StorePath",
    "TargetBand", "Trajectory", "Walks", "Workers", "behaviour_notes", "budgets_up_to",
    "caveat_notes", "cell_of", "check_cell_size", "compute_parts", "data_frame", "describe_cell",
    "digits_for", "falls", "gather", "genome_text", "group_positions", "listed", "losses", "named",
    "named_tags", "nothing_usable", "only_searches", "p_text", "plan_comparison",
    "require_same_objectives",
    "results_as_dict", "share_a_space", "sorting_tags", "tag_text",
]  # fmt: skip
