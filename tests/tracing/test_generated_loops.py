from collections import Counter

import pytest
from generated_breeders import Breeder, judge_breeder
from generated_loops import Program, judge


@pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")
def test_records_of_generated_loops_are_true_or_say_why_not(tmp_path):
    verdicts = [judge(seed, tmp_path / str(seed)) for seed in range(60)]
    for seed, (is_true, caveats) in enumerate(verdicts):
        assert is_true or "unsure_boundaries" in caveats, Program(seed)
    assert sum(not caveats for _, caveats in verdicts) >= 0.95 * len(verdicts)


@pytest.mark.filterwarnings("ignore:.*No direction was given")
def test_generated_breeders_get_no_false_parent_and_say_what_is_unsure(tmp_path):
    parents, n_unsure = Counter(), 0
    for seed in range(40):
        verdicts, faults = judge_breeder(seed, tmp_path / str(seed))
        assert all(fault.startswith("unsure") for fault in faults), Breeder(seed)
        parents, n_unsure = parents + verdicts, n_unsure + bool(faults)
    assert n_unsure <= 4
    assert not parents["false"]
    assert parents["unknown"] + parents["partial"] < 0.1 * parents.total()
