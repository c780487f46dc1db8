"""Which JSON values are calls, and which are arguments."""

from typing import Any

from .cursor import Cursor, Reading
from .events import Fault, Found, excerpt, unexpected
from .lenient_json import read_value

_NAME_KEYS = ("name", "tool", "tool_name", "function")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
# What the native APIs put around a call. Any other key may be a misplaced argument, and the call
# would do something else without it.
_IGNORED_KEYS = ("id", "type", "index", "tool_call_id")

_SHAPE = '{"name": ..., "arguments": {...}}'


def read_arguments(text: str) -> dict[str, Any]:
    """Read arguments that come as a string. Raises ValueError with a sentence for the model."""
    value = _read_whole(text)
    if isinstance(value, str):  # encoded twice
        value = _read_whole(value)
    return _as_arguments(value)


def call_from_json(value: Any) -> Found:
    """The call that `value` stands for, without its raw text."""
    if not isinstance(value, dict):
        raise Fault(f"A call must be a JSON object of the form {_SHAPE}.")
    fields = {key: field for key, field in value.items() if key not in _IGNORED_KEYS}
    if len(fields) == 1 and isinstance(fields.get("function"), dict):
        return call_from_json(fields["function"])

    name = _pop_one(fields, _NAME_KEYS)
    arguments = _pop_one(fields, _ARGUMENT_KEYS)
    if not isinstance(name, str) or not name.strip():
        raise Fault(f"The call does not name its tool in the form {_SHAPE}.")
    if fields:
        raise Fault(f'The call has the key {excerpt(next(iter(fields)))} outside "arguments".')
    if isinstance(arguments, str):
        arguments = read_arguments(arguments)
    return Found(name.strip(), _as_arguments(arguments), raw="")


def _pop_one(fields: dict[str, Any], synonyms: tuple[str, ...]) -> Any:
    keys = [key for key in synonyms if key in fields]
    if len(keys) > 1:
        raise Fault(f'The call is ambiguous because it has both "{keys[0]}" and "{keys[1]}".')
    return fields.pop(keys[0]) if keys else None


def _as_arguments(value: Any) -> dict[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise Fault("The arguments must be a JSON object that gives each one by name.")
    return value


def _read_whole(text: str) -> Any:
    cursor = Cursor()
    cursor.append(text)
    cursor.close()
    cursor.start_recording()  # for the size limit
    try:
        next(_read_only_value(cursor))
    except StopIteration as done:
        return done.value
    raise AssertionError("no reader waits on a closed cursor")


def _read_only_value(cursor: Cursor) -> Reading[Any]:
    yield from cursor.take_space()
    if not (yield from cursor.peek()):
        return None
    value = yield from read_value(cursor)
    yield from cursor.take_space()
    if rest := (yield from cursor.peek()):
        raise unexpected(rest, "the end of the arguments")
    return value
