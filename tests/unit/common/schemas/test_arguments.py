import itertools
import subprocess
import sys

import jsonschema
import pytest

from zino_common.schemas import arguments

PLAIN = [
    *({"type": name} for name in ("string", "integer", "number", "boolean", "array", "object")),
    {"type": ["string", "null"]},
    {"enum": [1, "a", None]},
    {"enum": [False]},
    {"minimum": 1, "maximum": 2},
    {"minLength": 1, "maxLength": 2},
    {"minItems": 1, "maxItems": 2, "items": {"type": "integer"}},
    {"pattern": r"^[$a]\$?$"},
    {"anyOf": [{"type": "null"}, {"type": "string", "minLength": 2}]},
    {"required": ["a"], "properties": {"a": {"type": "string"}}},
    {"properties": {"a": {}}, "additionalProperties": False},
    {"additionalProperties": {"type": "integer"}},
]
VALUES = [None, True, False, 0, 1, 1.0, 1.5, 3, "", "a", "$$", "abc", [], [1], [True], [1, 2, 3]]
VALUES += [{}, {"a": "x"}, {"a": 1}, {"a": "x", "b": 1}]


def test_a_plain_schema_is_judged_as_the_library_judges_it():
    for part, value in itertools.product(PLAIN, VALUES):
        schema, given = {"properties": {"x": part}}, {"x": value}
        fits = jsonschema.Draft7Validator(schema).is_valid(given)
        assert (arguments.problem(schema, given) is None) == fits, (part, value)


def test_the_shipped_tools_need_no_library():
    code = """
import sys
from zino_common import files
from zino_common.config import yamlfile
from zino_common.schemas import arguments
tools = [yamlfile.read(path).data for path in files.shipped().glob("tools/*.yaml")]
for tool in [*tools, *yamlfile.read(files.shipped() / "builtin-tools.yaml").data.values()]:
    assert arguments.schema_problem(tool["parameters"]) is None
    arguments.problem(tool["parameters"], {})
assert tools and "jsonschema" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("part", "good", "bad"),
    [
        ({"pattern": "^a$"}, "a", "a\n"),
        ({"pattern": "^a$", "not": {"const": "b"}}, "a", "a\n"),
        ({"format": "hostname"}, "a.example", "-a"),
        ({"format": "ipv4"}, "10.0.0.1", "10.0.0"),
        ({"format": "date-time"}, "2024-01-02T03:04:05Z", "2024-01-02"),
        ({"$ref": "#/definitions/even"}, 2, 3),
    ],
)
def test_an_administrator_s_schema_may_have_any_keyword(part, good, bad):
    schema = {"properties": {"x": part}}
    if "$ref" in part:
        schema["definitions"] = {"even": {"multipleOf": 2}}
    assert arguments.schema_problem(schema) is None
    assert arguments.problem(schema, {"x": good}) is None
    assert arguments.problem(schema, {"x": bad}).startswith("arguments.x")


@pytest.mark.parametrize("part", [{"type": "thing"}, {"pattern": "("}, {"$ref": "other.json"}])
def test_a_mistake_in_a_schema_is_found_before_any_call(part):
    assert arguments.schema_problem({"properties": {"x": part}})
