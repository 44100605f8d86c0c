import pytest
from generated_pymoo import Program, judge


@pytest.mark.filterwarnings("ignore::evotrace.errors.EvotraceWarning")
def test_records_of_generated_programs_are_true_or_say_why_not(tmp_path):
    verdicts = [judge(seed, tmp_path / str(seed)) for seed in range(40)]
    for seed, (differences, caveats) in enumerate(verdicts):
        named = {"unseen_evaluations": {"calls", "best"}, "unsure_boundaries": {"runs"}}
        explained = set().union(*(named.get(code, ()) for code in caveats))
        assert differences <= explained and "incomplete" not in caveats, Program(seed)
    assert sum(not caveats for _, caveats in verdicts) >= 0.95 * len(verdicts)
