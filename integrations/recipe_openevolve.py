"""Record OpenEvolve. Then: evotrace analyze openevolve.zarr

A stand-in takes the language model's place, so this needs no key and no network. With a real model,
only the `with` line is new. From the shell: evotrace run -m openevolve.cli program.py evaluator.py
"""

import math
import random
import re
import runpy

from openevolve import run_evolution
from openevolve.config import Config, LLMModelConfig

import evotrace

PROGRAM = '''# EVOLVE-BLOCK-START
def sine(x):
    """Approximate sin(x) between 0 and 2, by Horner's rule and without a library."""
    total = 0.0
    total = total * x + 0.000  # term 3
    total = total * x + 0.000  # term 2
    total = total * x + 0.500  # term 1
    total = total * x + 0.000  # term 0
    return total
# EVOLVE-BLOCK-END
'''


class StandIn:
    """Answers a prompt with a diff that nudges one term of the program in it."""

    def __init__(self, config):
        pass

    async def generate_with_context(self, system_message, messages, seed=None):
        rng, program = random.Random(seed), messages[0]["content"].rpartition("def sine")[2]
        line = rng.choice(list(re.finditer(r"(    total = .* \+ )(\S+)(  # term \d)", program)))
        nudged = f"{line[1]}{float(line[2]) + rng.gauss(0, 0.1):.3f}{line[3]}"
        return f"<<<<<<< SEARCH\n{line[0]}\n=======\n{nudged}\n>>>>>>> REPLACE"


def evaluate(path):
    sine = runpy.run_path(path)["sine"]
    worst = max(abs(sine(k / 10) - math.sin(k / 10)) for k in range(21))
    return {"combined_score": 1 / (1 + worst), "worst_error": worst}


if __name__ == "__main__":
    config = Config(log_level="WARNING")
    config.llm.models = config.llm.evaluator_models = [
        LLMModelConfig(name="stand-in", init_client=StandIn)
    ]
    with evotrace.trace("openevolve.zarr"):
        result = run_evolution(PROGRAM, evaluate, config, iterations=120)

    run = evotrace.open_run("openevolve.zarr")
    assert run.fitness[run.best(), 0] == result.best_score
    print(run.genomes[run.best()])
