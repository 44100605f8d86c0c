import pytest
from generated_deap import Program, judge

import evotrace

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")


def test_records_of_generated_programs_are_true_or_say_why_not(tmp_path):
    verdicts = [judge(seed, tmp_path / str(seed)) for seed in range(80)]
    for seed, (differences, _) in enumerate(verdicts):
        assert not differences, Program(seed)
    assert sum(not caveats for _, caveats in verdicts) >= 0.95 * len(verdicts)


def test_pairs_that_skip_every_operator_end_no_generation(tmp_path):
    judge(80470, tmp_path)
    assert evotrace.open_run(tmp_path, 2).born_end.tolist() == list(range(14, 113, 14))


@pytest.mark.parametrize(
    "style",
    [
        {"container": "list", "selection": "by_hand", "evaluation": "direct", "report": "none"},
        {"container": "bits", "selection": "tools", "evaluation": "map", "report": "both"},
    ],
    ids=["an assignment is no breeding", "a flipped bit is no crossover"],
)
def test_children_that_are_edited_inline_on_islands(tmp_path, style):
    fixed = {"loop": "islands", "variation": "inline", "repeats": "seeds", "ending": "returned"}
    for seed in range(12):
        assert judge(seed, tmp_path / str(seed), **style, **fixed)[0] == set(), seed
