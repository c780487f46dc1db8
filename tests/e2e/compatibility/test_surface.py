"""All that the first release offered to programs is still offered.

Both releases are asked in the same way, and each answer is flattened into a set of facts, such as
"turn.run arguments.mode may be 'never'".
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support import CHECKOUT, FIRST_RELEASE
from support.model import Model, call, text_of
from support.rest import Rest
from support.zino import Zino

HERE = Path(__file__).parent
SOURCE = FIRST_RELEASE / "source"
SDK_MANUAL = "".join(
    path.read_text() for path in SOURCE.glob("docs/*.md") if path.stem in ("sdk", "workflows")
)
SHIPPED_TOOLS = {
    *(path.stem for path in SOURCE.glob("etc/tools/*.yaml")),
    *(name for path in SOURCE.glob("etc/builtin-*") for name in yaml.safe_load(path.read_text())),
}


def facts(path, schema, *, sent=False):
    """Of a JSON Schema. Whether a field is required matters only in what a client sends."""
    yield path
    kinds = schema.get("type", [])
    yield from (f"{path} may be {kind}" for kind in ([kinds] if isinstance(kinds, str) else kinds))
    yield from (f"{path} may be {value!r}" for value in schema.get("enum", []))
    yield from (f"{path}.{name} is required" for name in schema.get("required", []) if sent)
    for name, inner in schema.get("properties", {}).items():
        yield from facts(f"{path}.{name}", inner, sent=sent)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            yield from facts(f"{path}[]", schema[key], sent=sent)
    for inner in schema.get("anyOf", []):
        yield from facts(path + event_name(inner), inner, sent=sent)


def event_name(schema):
    return "".join(f"<{n}>" for n in schema.get("properties", {}).get("type", {}).get("enum", []))


def operations(zino):
    for each in zino.op("describe")["operations"]:
        yield from facts(f"{each['op']} arguments", each["schema"], sent=True)
        yield from facts(f"{each['op']} done", each["done"])
        if events := each["events"]:
            for event in events.get("anyOf", [events]):
                yield from facts(f"{each['op']} event {event_name(event)}", event)


def routes(zino):
    with Rest(zino) as rest:
        paths = rest.http.get("/openapi.json").json()["paths"]
        yield f"GET / answers {rest.http.get('/').status_code}"
    for path, methods in paths.items():
        for method, route in methods.items():
            yield (name := f"{method.upper()} {path}")
            for each in route["parameters"]:
                parameter = f"{name}.{each['name']} in {each['in']}"
                yield from facts(parameter, each["schema"], sent=True)
                yield from [f"{parameter} is required"] * each["required"]
            for kind, body in route.get("requestBody", {}).get("content", {}).items():
                yield from facts(f"{name} takes {kind}", body["schema"], sent=True)
            for status, response in route["responses"].items():
                for kind, body in response.get("content", {}).items():
                    yield from facts(f"{name} answers {status} {kind}", body.get("schema", {}))


def tools(zino):
    """As the model learns of them, from a client that runs the host's."""
    zino.model.script("".join(call("describe_tool", name=name) for name in SHIPPED_TOOLS))
    lend = {"host": ["host_run", "host_edit"]}
    done = zino.op("turn.run", message="Go.", channel_id="tools", lend=lend, approvals="client")
    assert done["type"] == "done", done
    for line in re.findall(r'(?m)^\{"name".*', text_of(zino.model.messages[-1])):
        if "parameters" in (tool := json.loads(line)):
            yield from facts(tool["name"], tool["parameters"], sent=True)


def configuration(zino):
    done = zino.cli("--json", "config", "show", "--config", HERE / "every_key.yaml")
    assert done.returncode == 0, done.stderr
    for each in json.loads(done.stdout)["settings"]:
        if each["key"].startswith("models.spare."):  # It is there only to be fallen back on.
            continue
        if each["origin"] == "default":
            yield f"{each['key']} is not set"
        elif each["key"] == "policy.rules":
            for number, rule in enumerate(each["value"]):
                yield from (f"rule {number}: {key} is {value!r}" for key, value in rule.items())
        else:
            yield f"{each['key']} is {each['value']!r}"


def error_codes(root):
    """With their exit statuses, HTTP statuses and classes. test_manual.py ties them to the code."""
    for name in ("protocol", "cli", "rest"):
        table = (root / f"docs/{name}.md").read_text().partition("\n| code |")[2]
        for row in table.partition("\n\n")[0].splitlines()[2:]:
            _, codes, *cells, _, _ = map(str.strip, row.split("|"))
            yield from (f"{code}: {cells}" for code in re.findall(r"\w+", codes))


def surface(python, root):
    model = Model()
    # So that `search` and `mail` are offered. Neither is called.
    smtp = {"host": "127.0.0.1", "port": model.port, "sender": "zino@example.org"}
    zino = Zino(model, tools={"search": [model.url], "smtp": smtp}).use(python)
    with zino.running():
        found = {each.__name__: set(each(zino)) for each in (operations, routes, tools)}
        found["configuration"] = set(configuration(zino))
    printed = json.loads(subprocess.check_output([python, "-P", HERE / "introspect.py"]))
    found["commands"] = set(printed["commands"])
    found["sdk"] = {fact for fact in printed["sdk"] if is_public(fact)}
    found["error codes"] = set(error_codes(root))
    return found


def is_public(fact):
    """Of an SDK class's members, those that the first release's manual names, and Python's own."""
    name, member, *_ = [*fact.partition(" ")[0].split("."), ""]
    if member == "__init__":
        return bool(re.search(rf"\b{name}\(", SDK_MANUAL))
    return not member or member.startswith("__") or bool(re.search(rf"[`.]{member}\b", SDK_MANUAL))


def breaches(first, today):
    """What is gone, and what a client of the first release would now have to send as well."""
    demands = {fact for fact in first | today if fact.endswith(" is required")}
    gone = first - today - demands
    new = {fact for fact in demands - first if fact.rpartition(".")[0] in first}
    return sorted([*(f"gone: {fact}" for fact in gone), *(f"new: {fact}" for fact in new)])


@pytest.fixture(scope="module")
def first(first_python):
    return surface(first_python, SOURCE)


@pytest.fixture(scope="module")
def today():
    return surface(sys.executable, CHECKOUT)


@pytest.mark.parametrize(
    ("part", "example"),
    [
        ("operations", "turn.run arguments.mode may be 'never'"),
        ("operations", "turn.run event <retract>.characters may be integer"),
        ("operations", "job.show done.definition.cron may be string"),
        ("commands", "zino-cli export --format jsonl"),
        ("commands", "zino-cli grants takes revoke"),
        ("commands", "zino-rest --allow-host VALUE"),
        ("sdk", "Agent.__init__.on_approval"),
        ("routes", "GET /v1/turns/{turn_id}/events.Last-Event-ID in header"),
        ("configuration", "limits.undo_days is 2"),
        ("tools", "host_edit.reload may be string"),
        ("error codes", "forbidden: ['4', '403', '`Forbidden`']"),
    ],
)
def test_it_is_all_still_there(first, today, part, example):
    """The example shows that this part was really read, and that its loss would be reported."""
    assert breaches(first[part], today[part]) == []
    assert breaches(first[part], today[part] - {example}) == [f"gone: {example}"]


def test_an_argument_that_becomes_required_is_a_breach(first):
    demand = "turn.run arguments.channel_id is required"
    assert breaches(first["operations"], first["operations"] | {demand}) == [f"new: {demand}"]


def test_no_key_or_tool_of_the_first_release_escapes_the_comparison(first):
    assert [fact for fact in first["configuration"] if fact.endswith(" is not set")] == []
    assert SHIPPED_TOOLS - first["tools"] == (set() if shutil.which("node") else {"node"})
