"""Finding the genome among an objective's arguments."""

import inspect
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from evotrace._interrupts import ignoring
from evotrace.errors import InputError
from evotrace.recording import Credentials, as_matrix, gene_key, snapshot
from evotrace.tracing._code import Uses, is_users_class, value_outside
from evotrace.tracing._fields import (
    SCALARS,
    View,
    classes_around,
    fields_of,
    holder_of,
    is_named_as_genes,
    possible_genes,
)

Selector = int | str | Callable[..., Any]
Place = int | str | None
#: A snapshot of a genome, and the ``holder_of`` the original.
Copy = tuple[Any, Any]
#: The place of a method's ``self``, or of the variables outside a function without arguments.
OWNER = "<owner>"
#: The calls in which one argument must stay as it is, while another varies, to be a constant.
EVIDENCE = 12
_MOST_VALUES = 1 << 22


def selecting(
    function: Callable[..., Any], selector: Selector, is_method: bool
) -> Callable[..., Any]:
    """What picks the genome from a call's arguments, as the user has asked."""
    if callable(selector):
        return selector
    if not isinstance(selector, int | str):
        raise InputError(f"genome must be a position, a name or a function; got {selector!r:.80}.")
    names: list[str] = []
    takes_any = True
    with ignoring(TypeError, ValueError):  # native code may have no signature
        parameters = inspect.signature(function).parameters
        names = list(parameters)
        takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    if isinstance(selector, str) and selector not in names and not takes_any:
        raise InputError(f"genome is {selector!r}, but the arguments are {', '.join(names)}.")
    if isinstance(selector, int):
        selector += is_method
    position: Any = names.index(selector) if selector in names else selector
    name = names[selector] if isinstance(selector, int) and selector < len(names) else selector
    return lambda *args, **kwargs: kwargs[name] if name in kwargs else args[position]


def candidates(args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[Place, Any]:
    """The arguments that may be the genome, the likeliest first. None is for all the scalars."""
    given: dict[Any, Any] = dict(enumerate(args)) | dict(kwargs)
    if len(given) <= 1:
        return given
    first: dict[Any, Any]
    if args and isinstance(args[0], SCALARS):
        scalars = [*args, *(value for _, value in sorted(kwargs.items()))]
        scalars = [value for value in scalars if isinstance(value, SCALARS) and value is not None]
        first = {None: tuple(scalars) if len(scalars) > 1 else args[0]}
    elif not args and any(isinstance(value, SCALARS) for value in kwargs.values()):
        first = {None: {k: value for k, value in kwargs.items() if isinstance(value, SCALARS)}}
    else:
        first = dict([next(iter(given.items()))])
    others = {place: value for place, value in given.items() if _is_plain(value)}
    # A number or a label beside a vector is an index or a setting.
    is_vector_first = None in first and any(isinstance(at, int) for at in others)
    return others | first if is_vector_first or (not args and others) else first | others


def _scalar_names(
    function: Any, is_method: bool, args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> list[str]:
    """Those of the scalars that ``candidates`` joins. The first is a gene, whatever its name."""
    names: list[str] = []
    with ignoring(TypeError, ValueError):  # native code may have no signature
        names = list(inspect.signature(function).parameters)[is_method:]
    pairs = [*zip([*names, *[""] * len(args)], args, strict=False), *sorted(kwargs.items())]
    return ["", *[name for name, x in pairs if isinstance(x, SCALARS) and x is not None][1:]]


def _is_plain(value: Any) -> bool:
    """Whether it can be copied cheaply, and without running any of the user's code."""
    if isinstance(value, list | tuple | dict):
        items = list(value.values() if isinstance(value, dict) else value)
        is_flat = all(isinstance(item, SCALARS) for item in items)
        return 0 < len(items) <= _MOST_VALUES and (is_flat or as_matrix(items, False) is not None)
    is_array = hasattr(type(value), "__array__") and hasattr(value, "shape")
    return is_array and len(value.shape) > 0 and np.prod(value.shape) <= _MOST_VALUES


class _Parts(NamedTuple):
    """A copy of an object, before it is known which of its fields are genes."""

    kind: type
    fields: dict[str, Copy]
    holder: Any


class Finder:
    """Learns which argument is the genome: the likeliest, unless it never changes and another does.

    Of an object, the genes are the fields that the objective reads and that differ between calls.

    Attributes:
        is_settled: Whether it is known.
    """

    def __init__(self, function: Any, is_bred: bool) -> None:
        self.is_settled, self._is_bred = False, is_bred
        self._function = function
        self._uses: Uses | None = None
        self._place: Place = None
        self._view: View | None = None
        self._first: dict[Place, Copy | _Parts] = {}
        self._keys: dict[tuple[Place, str | None], Hashable] = {}
        self._varied: dict[Place, dict[str | None, None]] = {}
        self._unread: dict[Place, set[str]] = {}
        self._trees: set[Place] = set()
        self._credentials = Credentials()  # among several scalar arguments
        self._names: list[str] = []
        self._calls = 0

    @property
    def may_guess(self) -> bool:
        """Whether the likeliest place will do, if the next call is long in coming."""
        return OWNER not in self._first or len(self._first) == 1 or self._calls > 2

    def uses(self, *values: Any) -> Uses:
        """The names that the objective uses, given a call's arguments."""
        if self._uses is None:
            self._uses = Uses(self._function, classes_around(*values))
        return self._uses

    def genes(
        self, owner: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]
    ) -> tuple[Any, Any]:
        """Once it is settled: a call's genome, and the object that stands for it."""
        place = self._place
        if type(place) is int and place < len(args):
            value = args[place]
        elif place is OWNER:
            value = self._outside() if owner is None else owner
        else:
            given = candidates(args, kwargs)
            value = given[place if place in given else next(iter(given))]
            if place is None and self._credentials:
                value = self._credentials.hide(self._credentials.note(value, self._names))
        if (view := self._view) is None or not (fields := fields_of(value)):
            return value, value
        genes = view.genes(type(value), fields)
        return genes, value if view.only is None else genes

    def copies(
        self, owner: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]
    ) -> dict[Place, Any]:
        """Until it is settled: a copy of each thing that may turn out to be the genome."""
        given, uses = candidates(args, kwargs), self.uses(owner, *args, *kwargs.values())
        owner = self._outside() if owner is None and not given else owner
        if type(given.get(None)) is tuple and not self._names:
            self._names = _scalar_names(self._function, owner is not None, args, kwargs)
        self._credentials.note(given.get(None), self._names)
        if self._is_bred and type(given.get(None)) is tuple:  # one may be a genome among settings
            every: dict[Place, Any] = {**dict(enumerate(args)), **kwargs}  # type: ignore[dict-item]
            given |= {place: value for place, value in every.items() if isinstance(value, SCALARS)}
        fields = {
            place: list(value)
            if place is OWNER and type(value) is dict
            else possible_genes(value, uses)
            for place, value in {**given, OWNER: owner}.items()
        }
        if fields[OWNER]:
            is_individual = any(map(is_named_as_genes, fields[OWNER]))
            given = {OWNER: owner, **given} if is_individual else {**given, OWNER: owner}
        copies, errors = {}, [InputError("it takes no argument, and reads nothing like a genome.")]
        for place, value in given.items():
            try:
                copies[place] = self._copy(place, value, fields[place])
            except InputError as error:  # such as the optimiser itself
                errors.append(error)
        if not copies:
            raise errors[len(errors) > 1]
        self._compare(copies)
        return copies

    def pick(self, copies: Mapping[Place, Any]) -> Copy:
        """The genome among the copies that were made before it was settled."""
        copy = copies.get(self._place, next(iter(copies.values())))
        if self._place is None and self._credentials and not isinstance(copy, _Parts):
            return self._credentials.hide(copy[0]), copy[1]
        if not isinstance(copy, _Parts):
            return copy  # type: ignore[no-any-return]
        view = self._view or View(None)
        if view.only in copy.fields:
            return copy.fields[view.only]
        return view.genes(copy.kind, {n: part[0] for n, part in copy.fields.items()}), copy.holder

    def settle(self) -> None:
        """Decide on the evidence so far."""
        likeliest = next(iter(self._first), None)
        is_constant = likeliest not in self._varied and self._calls > 2
        place = self._place = next(iter(self._varied), likeliest) if is_constant else likeliest
        if place is None and (alone := self._lone_scalars()):
            place = self._place = alone[0] if len(alone) == 1 else None
        if isinstance(first := self._first.get(place), _Parts):
            fields = {name: part[0] for name, part in first.fields.items()}
            varied = [name for name in self._varied.get(place, ()) if name is not None]
            unread = self._unread[place]
            is_tree = place in self._trees
            self._view = (
                View(None, frozenset(unread)) if is_tree else View.of(fields, varied, unread)
            )
        self.is_settled, self._first, self._keys = True, {}, {}

    def settle_on_batch(self, copies: Mapping[Place, Any], size: int) -> None:
        """A call gave this many values. If one thing holds as many genomes, it is the batch."""
        plain = {place: copy[0] for place, copy in copies.items() if not isinstance(copy, _Parts)}
        batches: list[tuple[Place, View | None]] = [
            (place, None)
            for place, genes in plain.items()
            if place is not None and is_batch(genes, size)
        ]
        owner = copies.get(OWNER)
        if isinstance(owner, _Parts) and all(
            isinstance(each, SCALARS) or at is None for at, each in plain.items()
        ):
            batches += [
                (OWNER, View(n)) for n, (genes, _) in owner.fields.items() if is_batch(genes, size)
            ][:1]
        if len(batches) == 1:
            ((self._place, self._view),), self.is_settled = batches, True

    def _lone_scalars(self) -> list[Place]:
        """Those that vary, of several scalar arguments; without evidence, a text that is first."""
        scalars = {
            place: copy[0]
            for place, copy in self._first.items()
            if place is not None and isinstance(copy[0], SCALARS)
        }
        varied: list[Place] = [place for place in scalars if place in self._varied]
        return [0] if not varied and isinstance(scalars.get(0), str) else varied

    def _outside(self) -> dict[str, Any]:
        values = {name: value_outside(home, name) for home, name in self.uses().outside}
        return {name: value for name, value in values.items() if not isinstance(value, SCALARS)}

    def _copy(self, place: Place, value: Any, names: list[str]) -> Copy | _Parts:
        first = self._first.get(place)
        if not names and not isinstance(first, _Parts):
            return snapshot(value), holder_of(value)
        fields, parts = fields_of(value), _Parts(type(value), {}, holder_of(value))
        earlier = first.fields if isinstance(first, _Parts) else {}
        for name in names:
            part, holder = fields[name], holder_of(fields[name])
            if holder is not None and fields_of(part) and earlier.get(name, (0, 0))[1] is holder:
                parts.fields[name] = earlier[name]  # such as the problem, which may be large
                continue
            with ignoring(InputError):
                parts.fields[name] = snapshot(part), holder
            child = part[0] if isinstance(part, list | tuple) and part else part
            if not isinstance(value, dict) and isinstance(child, _root_class(type(value))):
                self._trees.add(place)
        if isinstance(first, _Parts) and first.kind is not parts.kind:
            self._trees.add(place)
        self._unread.setdefault(place, set()).update(set(fields).difference(parts.fields))
        if not (parts.fields or earlier):
            raise InputError(f"no attribute that it reads of a {type(value).__name__} can be kept.")
        return parts

    def _compare(self, copies: Mapping[Place, Any]) -> None:
        for place, copy in copies.items():
            self._first.setdefault(place, copy)
            parts: Any = copy.fields if isinstance(copy, _Parts) else {None: copy}
            for name, (genes, _) in parts.items():
                if self._keys.setdefault((place, name), key := gene_key(genes)) != key:
                    self._varied.setdefault(place, {})[name] = None
        self._calls += 1
        likeliest, first = next(iter(self._first.items()))
        is_plain = not isinstance(first, _Parts) and (likeliest in self._varied or len(copies) == 1)
        is_plain &= likeliest is not None or not (
            len(self._lone_scalars()) == 1 or self._credentials
        )
        if is_plain or (self._varied and self._calls >= EVIDENCE):
            self.settle()


def is_batch(value: Any, size: int) -> bool:
    """Whether it is a list or a table of this many genomes."""
    is_sequence = isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
    if not is_sequence or len(value) != size or hasattr(value, "iloc"):
        return False
    return len(value[0]) > 1 if isinstance(value[0], str) else not isinstance(value[0], SCALARS)


def _root_class(kind: type) -> type:
    return next((base for base in reversed(kind.__mro__) if is_users_class(base)), kind)
