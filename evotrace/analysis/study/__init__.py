"""Comparing groups of runs over several problems."""

from evotrace.analysis.study._features import FEATURES
from evotrace.analysis.study._pairs import Record
from evotrace.analysis.study._ranking import Ranking, RankTest
from evotrace.analysis.study._separation import Separation
from evotrace.analysis.study._study import Study
from evotrace.analysis.study._why import Standing, Why

__all__ = ["FEATURES", "RankTest", "Ranking", "Record", "Separation", "Standing", "Study", "Why"]
