"""Named actions: plans that root wrote, and the values that a caller may put in them."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Any

from zino_common import typed
from zino_common.errors import ZinoError, brief
from zino_common.typed import Invalid, Range, Shape

from . import plan

_PLACEHOLDER = re.compile(r"\{\{ *(\w+) *\}\}")
_LONGEST_VALUE = 200
_WORD = r"(?a)\w[\w.-]*", "letters, digits and . _ -"
_LINE = r"[^\\]+", "no backslash"
# No quoting holds in every place, as in `sh -c '...'`. These mean nothing to a shell anywhere.
_IN_COMMAND = r"(?a)[\w/][\w/.:@+-]*", "letters, digits and . _ - : @ +"
_FITS = {
    **dict.fromkeys(("command", "undo", "check", "reload"), _IN_COMMAND),
    **dict.fromkeys(("path", "target"), (r"(?!\.\Z)[^/]+", "no /")),
    **dict.fromkeys(("content", "new"), _LINE),
    **dict.fromkeys(("mode", "owner", "action", "seconds"), _WORD),
    "name": (r"(?a)\w[\w.:@-]*", "only what a unit's name has"),
    "packages": (r"[a-z0-9][a-z0-9+.-]*", "only what a package's name has"),
}
"""By a step's key, what a value must be like to stay one value there."""


@dataclass
class Parameter:
    choices: list[str] = field(default_factory=list)
    minimum: int | None = None
    maximum: int | None = None
    pattern: str = ""
    description: str = ""

    def schema(self) -> dict[str, Any]:
        kind: dict[str, Any] = {"type": "integer", "minimum": self.minimum, "maximum": self.maximum}
        if self.choices:
            kind = {"type": "string", "enum": self.choices}
        elif self.pattern:
            kind = {"type": "string", "pattern": f"^(?:{self.pattern})$"}
        return kind | ({"description": self.description} if self.description else {})

    def samples(self) -> list[str]:
        """To try the plan with. Raises Invalid or re.error."""
        bounds = [str(each) for each in (self.minimum, self.maximum) if each is not None]
        if sum(map(bool, (self.choices, bounds, self.pattern))) != 1 or len(bounds) == 1:
            raise Invalid("takes either choices, or minimum and maximum, or pattern")
        if (self.minimum or 0) > (self.maximum or 0):
            raise Invalid("its minimum is above its maximum")
        re.compile(self.pattern)
        return self.choices or bounds or ["100"]

    def value(self, given: object) -> str:
        """Raises Invalid."""
        if self.minimum is not None and self.maximum is not None:
            number = typed.decode(int, given, typed.Source.FILE)
            Range(self.minimum, self.maximum).check(number)
            return str(number)
        text = typed.decode(str, given, typed.Source.FILE)
        if self.choices and text not in self.choices:
            raise Invalid(f"must be one of {', '.join(self.choices)}, not {brief(text)}")
        if self.pattern and (len(text) > _LONGEST_VALUE or not re.fullmatch(self.pattern, text)):
            problem = f"must match {self.pattern}, in at most {_LONGEST_VALUE} characters"
            raise Invalid(f"{problem}, not {brief(text)}")
        return text


@dataclass
class Action:
    description: Annotated[str, Shape(500, r"\S", "a sentence")]
    users: list[str]
    steps: list[dict[str, Any]]
    check: str = ""
    reload: str = ""
    parameters: dict[str, Parameter] = field(default_factory=dict)
    ask: bool = True
    per_hour: Annotated[int, Range(1, 1000)] = 4
    per_day: Annotated[int, Range(1, 10_000)] = 24

    def schema(self) -> dict[str, Any]:
        properties = {name: each.schema() for name, each in self.parameters.items()}
        only = {"required": list(properties), "additionalProperties": False}
        return {"type": "object", "properties": properties, **only}

    def unit_steps(self) -> list[list[str]]:
        only_units = all(step.get("do") == "unit" for step in self.steps) and not self.reload
        return [[step["action"], step["name"]] for step in self.steps if only_units]

    def validate(self, name: str) -> None:
        """Raises Invalid, so that root hears of a mistake before the night that needs it."""
        place, samples = ("actions", name), {}
        if not re.fullmatch(r"[a-z][a-z0-9_-]{0,63}", name):
            raise Invalid("a name has lower-case letters, digits, - and _", place)
        for key, parameter in self.parameters.items():
            try:
                samples[key] = parameter.samples()
            except (Invalid, re.error) as error:
                raise Invalid(str(error), (*place, "parameters", key)) from None
        first = {key: values[0] for key, values in samples.items()}
        try:
            for other in [{}, *({key: each} for key in samples for each in samples[key][1:])]:
                self._filled(first | other)
        except ZinoError as error:
            step = re.match(r"step (\d+)", error.message)
            within = ("steps", int(step[1]) - 1) if step else ("steps",)
            raise Invalid(error.message, (*place, *within)) from None

    def plan_for(self, given: dict[str, Any]) -> plan.Plan:
        if given.keys() != self.parameters.keys():
            takes = ", ".join(self.parameters) or "no parameters"
            raise ZinoError("bad_request", f"the action takes {takes}, not {brief(list(given))}")
        values = {}
        for name, parameter in self.parameters.items():
            try:
                values[name] = parameter.value(given[name])
            except Invalid as error:
                raise ZinoError("bad_request", f"{name} {error}") from None
        return self._filled(values)

    def _filled(self, values: dict[str, str]) -> plan.Plan:
        def fill(key: str, part: object) -> object:
            """In one pass, so that a value which looks like a placeholder stays as it is."""
            if isinstance(part, list):
                return [fill(key, each) for each in part]
            if isinstance(part, str):
                return _PLACEHOLDER.sub(lambda found: self._fitted(found[1], key, values), part)
            return part

        steps = [{key: fill(key, part) for key, part in step.items()} for step in self.steps]
        last = {"check": fill("check", self.check), "reload": fill("reload", self.reload)}
        goal = self.description + "".join(f" ({name}: {text})" for name, text in values.items())
        return plan.read({"goal": goal[:1000], "steps": steps, **last})

    def _fitted(self, name: str, key: str, values: dict[str, str]) -> str:
        if name not in values or key not in _FITS:
            why = "it is not among the parameters" if key in _FITS else "that takes no parameter"
            raise ZinoError("bad_request", f"{{{{{name}}}}} can't stand in `{key}`, as {why}")
        text, (pattern, has) = values[name], _FITS[key]
        if _FITS[key] is not _LINE and (
            ".." in text or ("/" in text and not self.parameters[name].choices)
        ):
            has = "no .. and no /"
        elif re.fullmatch(pattern, text) and text.isprintable():
            return text
        problem = f"{name} goes into `{key}`, so it must be one line that has {has}"
        dash = ", and no - at its start" * text.startswith("-")
        raise ZinoError("bad_request", f"{problem}{dash}, not {brief(text)}")
