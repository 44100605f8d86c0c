from . import deap as deap
from . import optuna as optuna
from . import pymoo as pymoo
