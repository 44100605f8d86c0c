"""Whether a crossover did its work, which the genes hide when a child equals a parent."""

import sys
from collections.abc import Hashable
from types import FrameType

from evotrace.tracing.breeding._flow import Flow, Walk, holding
from evotrace.tracing.breeding._source import Source


class Mixing:
    """One operator's answers, for each way through its source. ``names`` hold the parents."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._results: dict[Hashable, list[bool]] = {}

    def has_mixed(self, names: tuple[str, ...], frame: FrameType | None, n_children: int) -> bool:
        """Whether each child of a finished call was certainly made from several parents."""
        if frame is None and self._source.has_branches:
            return False
        return self._are_mixed(names, frame, is_running=False) == [True] * n_children

    def is_passing_child(self, names: tuple[str, ...]) -> bool:
        """Whether the running call has passed only such children to the function it waits for."""
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code is not self._source.code:
            frame = frame.f_back
        return frame is not None and set(self._are_mixed(names, frame, is_running=True)) == {True}

    def _are_mixed(
        self, names: tuple[str, ...], frame: FrameType | None, is_running: bool
    ) -> list[bool]:
        source = self._source
        bound = tuple(frame.f_locals) if frame and source.has_branches else ()
        if (way := (frame and frame.f_lasti, bound, names)) not in self._results:
            end = source.call_in(frame) if frame and is_running else source.exit_of(frame)
            walk = Walk(source, holding(names), end, bound)
            flows = walk.results
            if end is None and not is_running:  # it works in place
                flows = [walk.variables.get(name, Flow()) for name in names]
            self._results[way] = [len(flow.sure) > 1 for flow in flows]
        return self._results[way]
