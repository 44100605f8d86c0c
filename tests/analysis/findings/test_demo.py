import re

from click.testing import CliRunner

import evotrace
from evotrace.cli import main


def test_demo_tells_its_story_and_can_be_run_twice(tmp_path):
    folder = tmp_path / "démo one"
    first, second = (CliRunner().invoke(main, ["demo", "-o", str(folder)]) for _ in range(2))
    assert (first.exit_code, second.exit_code) == (0, 0)
    assert first.stdout == second.stdout
    assert "steps too small, wasted evaluations. The run stalled" in first.stdout
    after, before = re.search(r"advised beats.* (\S+) against (\S+)", first.stdout).groups()
    assert float(after) < 0.1 < 3 < float(before)
    assert f"Report: {folder / 'report' / 'report.html'}" in first.stdout
    assert (folder / "report" / "report.html").is_file()
    assert "Raise `mutation.sigma` from 0.3 to" in first.stdout
    runs = evotrace.open_runs(folder / "runs.zarr")
    assert len(runs) == 16
    for run in runs[8:]:
        ending = evotrace.analyze(run).diagnosis.ending
        if ending and ending.code != "still_improving":
            assert ending.evidence["best_before"] <= 1.1 * ending.evidence["best"]
