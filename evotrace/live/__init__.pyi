from ._display import LiveDisplay as LiveDisplay
from ._watch import watch as watch
