from ._compute import SETS as SETS
from ._compute import landscape_features as landscape_features
from ._result import Features as Features
