"""Configuration in JSON or YAML that doesn't parse."""

import json
import re
from collections.abc import Iterator

from ...secrets import MASK
from ..case import Case
from ..findings import Finding, Line


def find(case: Case) -> Iterator[Finding]:
    for path in case.config_files() if case.unit.is_down else []:
        lines = case.draft.lines(path) if path.endswith((".json", ".yaml", ".yml")) else []
        if not lines or not (error := _error(path, [line.text for line in lines])):
            continue
        number = min(error[0], len(lines))
        for line, new in _changes(lines[max(number - 2, 0) : number][::-1], path):
            after = _error(path, [new if each is line else each.text for each in lines])
            if not after or after[0] > error[0]:
                cause = f"{line} doesn't parse, and should be `{new.strip()}`."
                yield Finding(cause, case.draft.edit(line, new), line)
                break
        else:
            yield Finding(f"{lines[number - 1]}: {error[1]}.", line=lines[number - 1])


def _error(path: str, rows: list[str]) -> tuple[int, str] | None:
    import yaml  # It is slow to import.

    text = "\n".join(rows).replace(MASK, "0")
    try:
        json.loads(text) if path.endswith(".json") else list(yaml.compose_all(text))
    except json.JSONDecodeError as error:
        return error.lineno, error.msg
    except yaml.MarkedYAMLError as error:
        return (error.problem_mark.line + 1 if error.problem_mark else 1), str(error.problem)
    except (yaml.YAMLError, RecursionError, ValueError):
        return None
    return None


def _changes(lines: list[Line], path: str) -> Iterator[tuple[Line, str]]:
    for line in lines:
        text = line.text.rstrip()
        if path.endswith(".json"):
            changed = [
                re.sub(r",(?=\s*(?:[}\]]|$))", "", text),
                f"{text},",
                re.sub(r'(?<=["\del])(?= +")', ",", text, count=1),
                text.replace("'", '"'),
                re.sub(r"\b(?:True|False)\b", lambda word: word[0].lower(), text),
                re.sub(r'(?<![\w"])(\w+)(?=:\s)', r'"\1"', text),
                re.sub(r"(?=,?$)", '"', text, count=1),
                f"{text}\n}}",
            ]
        else:
            changed = [text.replace("\t", " " * width) for width in (2, 4)]
            changed += [re.sub(r"^(\s*[\w-]+)(?::(?=\S)| *= *| +)", r"\1: ", text), f" {text}"]
            changed += [text.removeprefix(" "), f'{text}"']
        yield from ((line, new) for new in changed if new != text)
