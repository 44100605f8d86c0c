"""Where in the program a call comes from."""

from collections.abc import Sequence
from types import CodeType, FrameType
from typing import NamedTuple

from evotrace._installed import is_installed

_DEEPEST = 64
# These take an objective, but do not optimise it.
_NO_OPTIMISERS = ("approx_fprime", "approx_derivative", "check_grad", "line_search", "bracket")


class Site(NamedTuple):
    """A chain of calls.

    Attributes:
        serial: Its place in ``sites``.
        lines: Each caller's code and line, from the innermost outward.
        optimiser: The end of that chain that leads into one of scipy's optimisers, if it does.
        offsets: For each line, the instruction that made the first call from it.
        own: The lines that are in the user's own code.
    """

    serial: int
    lines: tuple[tuple[CodeType, int], ...]
    optimiser: tuple[tuple[CodeType, int], ...]
    offsets: tuple[int, ...]
    own: tuple[tuple[CodeType, int], ...]

    def repeats(self, opening: "Site", later: "Site") -> bool:
        """Whether this is ``opening`` again, from whichever line its search was started."""
        pairs = zip(reversed(opening.lines), reversed(later.lines), strict=False)
        shared, (ours, theirs) = next(
            ((k, pair) for k, pair in enumerate(pairs) if pair[0] != pair[1]), (0, ((), ()))
        )
        # Where they part for two functions, the line that calls both is the search's own.
        inner = opening.lines[: len(opening.lines) - shared + (ours[:1] != theirs[:1])]
        return self.lines[: len(inner)] == inner


sites = [Site(0, (), (), (), ())]
_by_lines = {sites[0].lines: sites[0]}
_by_instructions: dict[tuple[int, ...], Site] = {}


class _Invocation:
    """Tells one call of a function from the next, without keeping its variables alive.

    It sits where a frame's tracing function would. Python ignores that unless a debugger is on, and
    a debugger replaces it.
    """

    __slots__ = ()

    def __call__(self, *_: object) -> None:
        pass


class Place(NamedTuple):
    """A site, and for each of its lines an object that stands for that one call of its function."""

    site: Site
    invocations: list[object]


NOWHERE = Place(sites[0], [])


def n_shared(ours: Sequence[object], theirs: Sequence[object]) -> int:
    """How many of two places' outer invocations are the same."""
    count = min(len(ours), len(theirs))
    while count and ours[-count] is not theirs[-count]:
        count -= 1
    return count


def place_of(frame: FrameType | None, entry: CodeType | None) -> Place:
    """The calls that lead to a frame, as far out as the code ``entry``."""
    key: list[int] = []
    invocations: list[object] = []
    at = frame
    while at is not None and len(key) < _DEEPEST:
        code = at.f_code
        key.append(id(code) << 20 | at.f_lasti)  # much quicker than line numbers
        if at.f_trace is None:
            at.f_trace = _Invocation()
        invocations.append(at.f_trace)
        at = None if code is entry else at.f_back
    site = _by_instructions.get(instructions := tuple(key))
    if site is None:
        site = _by_instructions[instructions] = _new_site(frame, len(key))
    return Place(site, invocations)


def _new_site(frame: FrameType | None, depth: int) -> Site:
    lines: list[tuple[CodeType, int]] = []
    offsets, optimiser = [], 0
    while frame is not None and len(lines) < depth:
        code = frame.f_code
        lines.append((code, frame.f_lineno))
        offsets.append(frame.f_lasti)
        if str(frame.f_globals.get("__name__")).startswith("scipy.optimize."):
            is_search = code.co_qualname not in _NO_OPTIMISERS and code.co_name != "__call__"
            optimiser = len(lines) if is_search else 0
        frame = frame.f_back
    chain = tuple(lines)
    if chain not in _by_lines:
        outer = chain[optimiser:] if optimiser else ()
        own = tuple(line for line in chain if not is_installed(line[0].co_filename))
        sites.append(Site(len(sites), chain, outer, tuple(offsets), own or chain))
        _by_lines[chain] = sites[-1]
    return _by_lines[chain]


def drop_own_frame(error: BaseException) -> None:
    """Keep a wrapper out of a traceback. A bare ``raise`` does not put it back."""
    error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
