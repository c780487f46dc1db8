"""Makes a tool's schema one that providers take, and maps arguments between the two."""

import contextlib
import json
import re
from collections.abc import Iterable
from typing import Any

from zino_common.schemas.plain_schema import plain

Json = dict[str, Any]

_ANY_NAME = re.compile(r".{1,1000}", re.DOTALL)
_FIT_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_FIT_OPENAPI_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
_SCALARS = {bool: "boolean", int: "integer", float: "number", str: "string"}


def aliases(names: Iterable[str], fit: re.Pattern[str] = _FIT_NAME) -> dict[str, str]:
    """For each name, one that fits and that no other has."""
    wanted = list(names)
    chosen = {name: name for name in wanted if fit.fullmatch(name)}
    taken = set(chosen)
    for name in wanted:
        if name not in chosen:
            stem = re.sub(r"[^A-Za-z0-9_]+", "_", name)[:58]
            stem = alias = f"_{stem}" if stem[:1].isdigit() else stem
            number = 1
            while alias in taken:
                alias = f"{stem}_{(number := number + 1)}"
            taken.add(alias)
            chosen[name] = alias
    return {name: chosen[name] for name in wanted}


class ProviderSchema:
    """`openapi` is Gemini's dialect. It has no free-form values, so those travel as JSON text."""

    def __init__(self, schema: Json, *, openapi: bool) -> None:
        self._openapi = openapi
        reduced = plain(schema, _ANY_NAME)
        self._own = _flattened(reduced)
        self._aliases = aliases(_names(self._own), _FIT_OPENAPI_NAME if openapi else _FIT_NAME)
        self._names = {alias: name for name, alias in self._aliases.items()}
        self.schema = self._fit(self._own)
        if (needs := [each.get("required") for each in reduced.get("anyOf", [])]) and all(needs):
            sets = (", ".join(self._aliases.get(name, name) for name in each) for each in needs)
            self.schema = _described(self.schema, f"Give ({') or ('.join(sets)}).")
        self.is_mapped = openapi or any(name != alias for name, alias in self._aliases.items())

    def inward(self, arguments: Any) -> Any:
        """What the model wrote, as the tool takes it."""
        return self._mapped(arguments, self._own, inward=True)

    def outward(self, arguments: Any) -> Any:
        return self._mapped(arguments, self._own, inward=False)

    def _is_text(self, node: Json) -> bool:
        if not self._openapi or node is self._own:
            return False
        node = _as_openapi(node)
        if "anyOf" in node:
            return any(map(self._is_text, node["anyOf"]))
        return node.get("type", "object") == "object" and not node.get("properties")

    def _fit(self, node: Json) -> Json:
        if self._is_text(node):
            text = {"type": "string", "description": node.get("description", "")}
            return _described(text, "(as JSON text)")
        fit = _as_openapi(node) if self._openapi else dict(node)
        properties = fit.get("properties", {})
        if "properties" in fit:
            fit["properties"] = {self._aliases[n]: self._fit(p) for n, p in properties.items()}
        if required := [self._aliases[n] for n in fit.pop("required", []) if n in properties]:
            fit["required"] = required
        if "items" in fit or "array" in _types(fit):
            fit["items"] = self._fit(fit.get("items", {}))
        if "anyOf" in fit:
            fit["anyOf"] = list(map(self._fit, fit["anyOf"]))
        kinds = {_SCALARS.get(type(choice)) for choice in fit.get("enum", [])}
        return {"type": kinds.pop()} | fit if len(kinds) == 1 and None not in kinds else fit

    def _mapped(self, value: Any, node: Json, *, inward: bool) -> Any:
        if self._is_text(node):
            if not inward:
                return json.dumps(value, ensure_ascii=False)
            with contextlib.suppress(ValueError, TypeError, RecursionError):
                return json.loads(value)
            return value
        options = _options(node)
        if isinstance(value, list) and (arrays := [o for o in options if "array" in _types(o)]):
            return [self._mapped(item, arrays[0].get("items", {}), inward=inward) for item in value]
        if not isinstance(value, dict):
            return value
        properties = {n: p for option in options for n, p in option.get("properties", {}).items()}
        mapped = {}
        for key, item in value.items():
            name = self._names[key] if inward and key in self._names else key
            if name in properties:
                key = name if inward else self._aliases[name]
                item = self._mapped(item, properties[name], inward=inward)
            mapped[key] = item
        return mapped


def _described(node: Json, more: str) -> Json:
    return node | {"description": f"{node.get('description', '')} {more}".lstrip()}


def _options(node: Json) -> list[Json]:
    return [node, *(inner for option in node.get("anyOf", []) for inner in _options(option))]


def _types(node: Json) -> list[str]:
    kinds = node.get("type", [])
    return [kinds] if isinstance(kinds, str) else kinds


def _names(node: Json) -> Iterable[str]:
    for option in _options(node):
        for name, inner in option.get("properties", {}).items():
            yield name
            yield from _names(inner)
        yield from _names(option["items"]) if "items" in option else ()


def _flattened(top: Json) -> Json:
    """No provider takes alternatives at the top, so their properties stand side by side."""
    flat: Json = {
        key: top[key] for key in ("type", "description", "properties", "required") if key in top
    }
    options = _options(top)[1:]
    for name in dict.fromkeys(name for each in options for name in each.get("properties", {})):
        given = [each["properties"][name] for each in options if name in each.get("properties", {})]
        forms = [form for place, form in enumerate(given) if form not in given[:place]]
        merged = forms[0] if len(forms) == 1 else {"anyOf": forms}
        flat["properties"] = {name: merged} | flat["properties"] if merged else flat["properties"]
    return flat


def _as_openapi(node: Json) -> Json:
    """One type and no null, and only texts in an `enum`. What may be null can be left out."""
    fit = {key: value for key, value in node.items() if key not in ("type", "anyOf", "default")}
    if choices := [choice for choice in fit.pop("enum", []) if choice is not None]:
        fit["type"] = _SCALARS[type(choices[0])]
        if all(isinstance(choice, str) for choice in choices):
            fit["enum"] = choices
        else:
            fit = _described(fit, f"One of {json.dumps(choices)}")
    if kinds := [kind for kind in _types(node) if kind != "null"]:
        return fit | {"type": kinds[0]}
    options = [each for each in node.get("anyOf", []) if _types(each) != ["null"]]
    if len(options) == 1:
        return _as_openapi(options[0] | fit)
    if options:  # Nothing may stand beside them.
        told = {"description": fit["description"]} if "description" in fit else {}
        return {"anyOf": [told | option for option in options]}
    return fit | ({"type": "object"} if "properties" in fit else {})
