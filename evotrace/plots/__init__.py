"""Figures of a run, for matplotlib.

Each ``plot_`` function draws on ``ax``, or on a new figure, and returns the axes. None shows or
saves anything, or changes a matplotlib setting.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
