from ._analysis import Analysis as Analysis
from ._analysis import analyze as analyze
from ._export import export as export
from ._probe import probe as probe
from .comparison import Comparison as Comparison
from .comparison import compare as compare
