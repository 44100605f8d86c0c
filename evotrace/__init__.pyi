from . import algorithms as algorithms
from . import errors as errors
from . import integrations as integrations
from . import plots as plots
from . import problems as problems
from .analysis import Analysis as Analysis
from .analysis import analyze as analyze
from .analysis import compare as compare
from .analysis import probe as probe
from .errors import EvotraceError as EvotraceError
from .features import landscape_features as landscape_features
from .model import Mark as Mark
from .model import Parentage as Parentage
from .model import Run as Run
from .model import Tree as Tree
from .model import Variable as Variable
from .recording import Recorder as Recorder
from .store import open_run as open_run
from .store import open_runs as open_runs
from .tracing import log as log
from .tracing import objective as objective
from .tracing import operator as operator
from .tracing import trace as trace

__version__: str
