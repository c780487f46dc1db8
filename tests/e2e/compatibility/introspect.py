"""Prints, as JSON, what the programs and the SDK of this interpreter's environment offer."""

import contextlib
import dataclasses
import inspect
import io
import json
import re
import sys
from importlib.metadata import entry_points

import zino_sdk


def help_of(program, *words):
    """In this process, as a start of Python for each command would take seconds."""
    (entry,) = entry_points(group="console_scripts", name=program)
    sys.argv = [program, *words, "--help"]
    with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
        entry.load()()
    return text.getvalue()


def command_line(*command):
    name, text = " ".join(command), help_of(*command)
    yield name
    for line in re.findall(r"(?m)^  ([-{].*?)(?:  |$)", text):
        forms = re.findall(r"(?:^|, )(--?[\w-]+)", line)
        takes_a_value = re.search(r"[^,] [^-]", line)
        choices = "".join(re.findall(r"\{(.*?)\}", line)).split(",")
        for form in forms or ["takes"]:
            yield from (f"{name} {form} {choice}" for choice in choices if choice)
            yield f"{name} {form}{' VALUE' if takes_a_value else ''}"
    for subcommand in re.findall(r"(?m)^  (\w+)", text.partition("\ncommands")[2]):
        yield from command_line(*command, subcommand)


def parameters(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            yield f"{name}.{each.name}"
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            yield f"{name}.{each.name} is argument {place}"
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{name}.{each.name} is required"


def sdk():
    public = {name: getattr(zino_sdk, name) for name in zino_sdk.__all__}
    for name, value in public.items():
        yield name
        if inspect.isfunction(value):
            yield from parameters(name, value)
        if not inspect.isclass(value):
            continue
        bases = [base for base in value.__mro__ if base in (*public.values(), Exception, dict)]
        yield from (f"{name} is a {base.__name__}" for base in bases)
        if dataclasses.is_dataclass(value):
            yield from (f"{name}.{field.name}" for field in dataclasses.fields(value))
        for member, inner in inspect.getmembers(value):
            if inspect.isfunction(inner) or (member[0] != "_" and isinstance(inner, property)):
                yield f"{name}.{member}"
            if inspect.isfunction(inner) and (member[0] != "_" or member == "__init__"):
                yield from parameters(f"{name}.{member}", inner)


if __name__ == "__main__":
    programs = ("zino-cli", "zino-daemon", "zino-rest")
    commands = [fact for program in programs for fact in command_line(program)]
    print(json.dumps({"commands": commands, "sdk": list(sdk())}))
