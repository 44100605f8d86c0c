from . import deap as deap
from . import pymoo as pymoo
