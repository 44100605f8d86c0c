"""Another package registers the adapter that the guide shows."""

import re
import subprocess
import sys
from pathlib import Path

import evotrace

GUIDE = Path(__file__).with_name("README.md").read_text(encoding="utf-8")
LIBRARY = """
class Climber:
    bounds, step = (0, 9), 0.5

    def tell(self, points, values):
        self.best = max(values)
"""
PROGRAM = """
import evotrace

with evotrace.trace("store.zarr"):
    import climber

    optimiser = climber.Climber()
    optimiser.tell([[1, 2], [3, 4]], [3, 7])
    optimiser.tell([[5, 6], [0, 1]], [11, 1])
assert optimiser.best == 11 and not hasattr(climber.Climber.tell, "__wrapped__")
"""


def run_with(adapter):
    """Install the library and the adapter's package in the working folder, and run the program."""
    (entry,) = re.findall(r'"(evotrace\.adapters)"\]\n(\w+) = "(.*)"', GUIDE)
    metadata = Path("climber_evotrace-1.0.dist-info")
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: climber-evotrace\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[{}]\n{} = {}\n".format(*entry))
    Path("climber.py").write_text(LIBRARY)
    Path("climber_evotrace.py").write_text(adapter)
    command = [sys.executable, "-c", PROGRAM]
    return subprocess.run(command, check=True, capture_output=True, text=True).stderr


def test_its_library_is_recorded(store):
    (adapter,) = re.findall(r"^```python\n(.*?)^```", GUIDE, re.S | re.M)
    assert run_with(adapter) == ""
    run = evotrace.open_run(store)
    assert (run.provenance["source"], run.settings) == ("climber", {"step": 0.5})
    assert (len(run), run.n_generations, run.best()) == (4, 2, 2)


def test_a_broken_adapter_is_named_and_the_program_goes_on(store):
    assert "The adapter for climber cannot be loaded" in run_with("raise ImportError")
