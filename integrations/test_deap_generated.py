import pytest
from generated_deap import Program, judge

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")


def test_records_of_generated_programs_are_true_or_say_why_not(tmp_path):
    verdicts = [judge(seed, tmp_path / str(seed)) for seed in range(80)]
    for seed, (differences, _) in enumerate(verdicts):
        assert not differences, Program(seed)
    assert sum(not caveats for _, caveats in verdicts) >= 0.95 * len(verdicts)
