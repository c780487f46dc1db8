"""Fixes the slips that small models make most in Python, where the meaning is beyond doubt."""

import ast
import warnings

_LONGEST = 20_000
_MAX_JOINS = 20
_WRITES = ("write", "writelines", "writerow", "writerows", "close", "write_text")
_MODULES = ("csv", "hashlib", "itertools", "json", "math", "os", "re", "statistics", "sys")
_IMPORTS = {name: f"import {name}" for name in _MODULES} | {
    "Counter": "from collections import Counter",
    "defaultdict": "from collections import defaultdict",
    "timedelta": "from datetime import timedelta",
    "Path": "from pathlib import Path",
}


def fixed(code: str) -> str:
    """Code that can't be fixed is left for the validator to explain."""
    if len(code) > _LONGEST:
        return code
    code = code.replace("\b", r"\b")  # In JSON, the \b of a regular expression is a backspace.
    try:
        joined, tree = _parsed(code)
        return "\n".join([*_missing_imports(tree), _printing(joined, tree)])
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return code


def _parsed(code: str) -> tuple[str, ast.Module]:
    """A "\\n" in a string needs two backslashes in JSON. With one, it breaks the line."""
    lines = code.split("\n")
    with warnings.catch_warnings(action="ignore"):  # They would quote the code in the log.
        for _ in range(_MAX_JOINS):
            try:
                return (text := "\n".join(lines)), ast.parse(text)
            except SyntaxError as error:
                at = (error.lineno or 0) - 1
                if not (error.msg.startswith("unterminated") and 0 <= at < len(lines) - 1):
                    raise
                lines[at : at + 2] = [f"{lines[at]}\\n{lines[at + 1]}"]
    raise SyntaxError


def _missing_imports(tree: ast.Module) -> list[str]:
    used, bound = set(), set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(name, ast.Load()):
                used.add(name)
            case ast.Name(name) | ast.arg(name) | ast.FunctionDef(name) | ast.ClassDef(name):
                bound.add(name)
            case ast.alias(name, other):
                bound.add(other or name.partition(".")[0])
    return [line for name, line in _IMPORTS.items() if name in used - bound and "*" not in bound]


def _printing(code: str, tree: ast.Module) -> str:
    """Code that prints nothing and ends with a value was written for a notebook."""
    match tree.body[-1:]:
        case [ast.Expr(ast.Call(ast.Attribute(attr=name)))] if name in _WRITES:
            return code
        case [ast.Expr() as last] if "print" not in code:
            value = ast.get_source_segment(code, last) or ""
            before, _, after = code.rpartition(value)
            return code if after.strip() else f"{before}print({value})"
    return code
