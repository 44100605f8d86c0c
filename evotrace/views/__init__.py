"""What to draw, as plain data: charts, scenes, colours and labels. The renderers share it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
