"""What the nodes of a run read and write."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import UnionType
from typing import (
    Any,
    ClassVar,
    Literal,
    Self,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from zino_common.errors import brief

from .errors import StateError

S = TypeVar("S", bound="State")


class State(dict[str, Any]):
    """A mapping. A subclass declares fields as a dataclass does, and they are attributes too."""

    _defaults: ClassVar[dict[str, Any]] = {}
    _declared: ClassVar[frozenset[str]] = frozenset()

    def __init_subclass__(cls) -> None:
        own = {name for name, hint in cls.__annotations__.items() if "ClassVar" not in str(hint)}
        defaults = {
            name: vars(cls)[name] for name in cls.__annotations__ if name in own & {*vars(cls)}
        }
        for name in defaults:
            delattr(cls, name)
        bases = [base for base in reversed(cls.__bases__) if issubclass(base, State)]
        cls._defaults = {k: v for base in bases for k, v in base._defaults.items()} | defaults
        cls._declared = frozenset(own).union(*(base._declared for base in bases))

    def __init__(self, values: Mapping[str, Any] | None = None, /, **more: Any) -> None:
        super().__init__({**copied(self._defaults), **(values or {}), **more})

    def __getattr__(self, name: str) -> Any:
        if name in self._declared and name in self:
            return self[name]
        raise AttributeError(f"{type(self).__name__} has no field {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._declared:
            raise AttributeError(f"{name!r} is no declared field; write state[{name!r}] = ...")
        self[name] = value

    def copy(self) -> Self:
        return new_state(type(self), self)

    def merge(self, values: Mapping[str, Any] | None = None, /, **more: Any) -> Self:
        """Take these values in, replacing those of the same keys. Returns this state."""
        self.update(values or {}, **more)
        return self

    def validate(self) -> None:
        """Raise StateError unless each declared field is there, with its type."""
        if missing := sorted(self._declared - self.keys()):
            raise StateError(f"{type(self).__name__} lacks {', '.join(map(repr, missing))}")
        check_types(self)


def new_state(kind: type[S], values: Mapping[str, Any]) -> S:
    """A state of this class with a copy of just these values, whatever its `__init__` takes."""
    state = kind.__new__(kind)
    dict.update(state, copied(dict(values)))
    return state


def check_types(state: State) -> None:
    if not (present := sorted(state._declared & state.keys())):
        return
    try:
        hints = get_type_hints(type(state))
    except NameError as error:
        raise StateError(f"the fields of {type(state).__name__} can't be read: {error}") from None
    for name in present:
        if not _fits(state[name], hint := hints[name]):
            wanted = hint.__name__ if isinstance(hint, type) else hint
            raise StateError(f"the field {name!r} must be {wanted}, not {brief(state[name])}")


def _fits(value: Any, hint: Any) -> bool:
    origin, inner = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return any(_fits(value, option) for option in inner)
    if origin is Literal:
        return any(same(value, option) for option in inner)
    if hint in (int, float):
        return isinstance(value, int | hint) and not isinstance(value, bool)
    try:
        if not isinstance(value, origin or hint):
            return False
    except TypeError:  # Any, a TypedDict or a Protocol, which have no test.
        return True
    if isinstance(value, Mapping) and len(inner) == 2:
        return all(_fits(key, inner[0]) and _fits(item, inner[1]) for key, item in value.items())
    if origin is tuple and inner and inner[-1] is not ...:
        return len(value) == len(inner) and all(map(_fits, value, inner))
    if inner and isinstance(value, list | tuple | set | frozenset):
        return all(_fits(item, inner[0]) for item in value)
    return True


def copied(value: Any) -> Any:
    """Plain containers are copied all the way down. Other objects, such as clients, are shared."""
    if type(value) is dict:
        return {key: copied(item) for key, item in value.items()}
    if type(value) in (list, tuple, set):
        return type(value)(map(copied, value))
    return value


def same(one: Any, other: Any) -> bool:
    try:
        return one is other or (type(one) is type(other) and bool(one == other))
    except (TypeError, ValueError, RuntimeError):  # Arrays compare item by item.
        return False


@dataclass
class Changes:
    """What one node did to the state."""

    written: dict[str, Any]
    removed: list[str]

    @classmethod
    def between(cls, before: State, after: State) -> Self:
        written = {k: v for k, v in after.items() if k not in before or not same(before[k], v)}
        return cls(copied(written), [key for key in before if key not in after])

    def apply(self, values: dict[str, Any]) -> None:
        values.update(self.written)
        for key in self.removed:
            values.pop(key, None)

    def clash(self, other: "Changes") -> str | None:
        """A key on which the two disagree."""
        for key, value in self.written.items():
            if key in other.removed or not same(value, other.written.get(key, value)):
                return key
        return next((key for key in self.removed if key in other.written), None)
