import pytest
from generated_loops import Program, judge


@pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")
def test_records_of_generated_loops_are_true_or_say_why_not(tmp_path):
    verdicts = [judge(seed, tmp_path / str(seed)) for seed in range(60)]
    for seed, (is_true, caveats) in enumerate(verdicts):
        assert is_true or "unsure_boundaries" in caveats, Program(seed)
    assert sum(not caveats for _, caveats in verdicts) >= 0.95 * len(verdicts)
