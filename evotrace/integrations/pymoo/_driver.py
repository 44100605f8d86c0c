"""The pymoo algorithm that is taking a step in this thread."""

import threading
from typing import Any


class _Driver(threading.local):
    algorithm: Any = None


driver = _Driver()


class driving:
    """Set `driver.algorithm` for a while."""

    def __init__(self, algorithm: Any) -> None:
        self._algorithm = algorithm

    def __enter__(self) -> None:
        self._outer, driver.algorithm = driver.algorithm, self._algorithm

    def __exit__(self, *_: object) -> None:
        driver.algorithm = self._outer
