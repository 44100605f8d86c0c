"""Seeds pymoo's example scripts, cuts them short and counts their evaluations, for survey.py."""

import functools
import hashlib
import itertools
import sys
from typing import ClassVar

import matplotlib.pyplot  # noqa: F401  Loaded once here, and not in every forked script.
import numpy as np
from pymoo.core.algorithm import Algorithm
from pymoo.core.evaluator import Evaluator
from pymoo.core.problem import Problem
from pymoo.util.remote import Remote

GENERATIONS = 10


class Probe:
    SKIP: ClassVar = {
        "case_studies/portfolio_allocation.py": "downloads its data",
        "matlab/matlab_example.py": "needs MATLAB",
        "problems/mopta08.py": "needs an outside executable",
    }

    def __init__(self):
        self.evaluations = 0
        self.digest = hashlib.sha256()
        # Problems that would download their Pareto front do without one.
        Remote.load = lambda *args, **kwargs: None
        seeds, default_rng = itertools.count(), np.random.default_rng
        np.random.default_rng = lambda seed=None: default_rng(next(seeds) if seed is None else seed)
        self.watch(Algorithm, "_post_advance", self.generation)
        self.watch(Evaluator, "_eval", self.batch)
        self.watch(Problem, "evaluate", self.direct_call)

    def fingerprint(self):
        return self.digest.hexdigest()

    def watch(self, owner, name, observer):
        original = getattr(owner, name)

        @functools.wraps(original)
        def watched(*args, **kwargs):
            result = original(*args, **kwargs)
            observer(*args)
            return result

        setattr(owner, name, watched)

    def generation(self, algorithm):
        members = [(np.asarray(i.X).tolist(), i.F.tolist()) for i in algorithm.pop]
        self.digest.update(repr((members, algorithm.random_state.bit_generator.state)).encode())
        if algorithm.n_iter > GENERATIONS:
            algorithm.termination.perc = 1.0
            algorithm.termination.force_termination = True

    def batch(self, evaluator, problem, pop, *_):
        self.evaluations += len(pop)

    def direct_call(self, *_):
        """pymoo's scipy wrappers go round the evaluator, in a function of this name."""
        frame = sys._getframe(2)
        while frame.f_globals["__name__"].startswith("evotrace."):
            frame = frame.f_back
        self.evaluations += frame.f_code.co_name == "fun_obj"
